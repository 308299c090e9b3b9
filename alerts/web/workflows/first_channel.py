"""The first step of a new installation: one short form, after which every failure reaches someone."""

from typing import Any

from django import forms
from django.conf import settings

from alerts.routing.rules.editing import save_rule
from alerts.routing.rules.models import Rule
from channels.configure import SettingsError, configure
from channels.models import Channel, Pace
from channels.provider import Provider, Result
from channels.registry import providers
from deliveries.trial import send_test

# Those that need only a URL. A pager is left out, since every failure would wake someone.
_CHATS = ("slack", "teams", "google_chat", "discord")
DATA_RULE = "Failed tests and late or short tables"


class FirstChannelForm(forms.Form):
    type = forms.ChoiceField(label="Send them to", widget=forms.RadioSelect)
    url = forms.CharField(
        label="Webhook URL", widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"})
    )
    data_too = forms.BooleanField(
        label="Also failed data tests, and late or short tables", required=False, initial=True
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        keys = [*_CHATS, "email"] if settings.EMAIL_URL else _CHATS
        self.fields["type"].choices = [(key, providers()[key].label) for key in keys]  # type: ignore[attr-defined]
        picked = (self.data or self.initial).get("type")
        self.initial["type"] = picked if picked in keys else keys[0]
        self.provider: Provider = providers()[self.initial["type"]]
        if self.provider.needs_address:
            del self.fields["url"]

    def save(self, address: str) -> bool:
        """Keeps the channel only if a test message gets through. Otherwise the form says why not."""
        channel = Channel(name=self._free_name(), type=self.provider.key, pace=Pace.IMMEDIATE)
        try:
            configure(channel, {"url": self.cleaned_data["url"]} if "url" in self.fields else {})
        except SettingsError as error:
            self._refuse(" ".join(error.problems.values()))
            return False
        channel.save()
        outcome = send_test(channel, address if self.provider.needs_address else "")
        if outcome.result is not Result.SENT:
            channel.delete()
            self._refuse(f"The test message failed. {outcome.reason}")
            return False
        channel.fallback = True  # only now, or a waiting alert could go to a channel that does not work
        channel.save(update_fields=["fallback"])
        if self.cleaned_data["data_too"] and not Rule.objects.filter(name__iexact=DATA_RULE).exists():
            save_rule(_data_rule(channel, address))
        return True

    def _refuse(self, why: str) -> None:
        self.add_error("url" if "url" in self.fields else None, why)

    def _free_name(self) -> str:
        taken = {name.casefold() for name in Channel.with_built_in.values_list("name", flat=True)}
        names = (self.provider.label + (f" {n}" if n > 1 else "") for n in range(1, len(taken) + 2))
        return next(name for name in names if name.casefold() not in taken)


def _data_rule(channel: Channel, address: str) -> Rule:
    """The fallback hears only of runs."""
    recipients = {"recipients": [address]} if channel.provider.needs_address else {}
    return Rule(
        name=DATA_RULE,
        description="Made with the first channel. Narrow or delete it once teams have rules of their own.",
        sources=["table", "test_case"],
        triggers=[{"test_case_status": ["failed", "aborted"]}, {"table_monitors": ["stale", "volume"]}],
        destinations=[{"channel": channel.name, **recipients}],
    )
