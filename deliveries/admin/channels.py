"""Channels in the admin. It lives here because a test message is logged and health comes from deliveries."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator
from unfold.decorators import display

from channels.models import Channel, Mentioned, Pace
from channels.provider import Result
from channels.registry import providers
from channels.settings_admin import SettingsAdmin
from deliveries.admin import once
from deliveries.admin.channel_form import ChannelForm, TrialAddressForm
from deliveries.admin.times import local_time
from deliveries.db.sql import lock_rows, writing
from deliveries.models import ChannelHealth, QuietHours
from deliveries.outbox import channel_changed
from deliveries.trial import send_test

_OF_DIGESTS = ["digest_time", "digest_timezone"]
_STATUS_COLOURS = {"Working": "success", "Failing": "warning", "Needs attention": "danger"}


@admin.register(Channel)
class ChannelAdmin(SettingsAdmin):
    form = ChannelForm
    empty_text = "A channel is where messages go: a chat room, email, a pager or a webhook."
    types = staticmethod(providers)
    type_question = "Where should its messages go?"
    list_display = ["name", "type", "pace", "fallback", "status", "last_error"]
    # A read-only page has no field `pace` to ask, and lists these only for a digest.
    conditional_fields = dict.fromkeys(_OF_DIGESTS, "($data.pace ?? 'digest') == 'digest'")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Channel]:
        return Channel.objects.select_related("health")

    @display(label=_STATUS_COLOURS)
    def status(self, channel: Channel) -> str:
        health = _health(channel)
        if not channel.active:
            return "Inactive"
        if health.failing_since:
            return "Needs attention" if health.dead else "Failing"
        return "Working" if health.last_sent_at else "Not used yet"

    @display()
    def last_error(self, channel: Channel) -> str:
        return Truncator(_health(channel).last_error).chars(100)

    @display(description="mention")
    def mentioned(self, channel: Channel) -> str:
        return ", ".join(Mentioned(one).label for one in channel.mention or ()) or "Nobody"

    def get_deleted_objects(self, objs: Sequence[Channel], request: HttpRequest) -> tuple[Any, ...]:
        """Counts, where Django would read each workflow that picked the channel."""
        chosen = Channel.objects.filter(id__among=[channel.pk for channel in objs])
        picked = chosen.aggregate(count=Count("subscriptions"))["count"]
        return (
            [str(channel) for channel in objs],
            {"channels": len(objs), "workflow alerts": picked},
            set(),
            [],
        )

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Channel]) -> None:
        with writing():
            lock_rows(queryset)  # all of them, before deleting the first takes the outbox's lock
            queryset.delete()

    # The form

    def get_fieldsets(self, request: HttpRequest, obj: Channel | None = None) -> list[Any]:
        provider = self.provider_of(request, obj)
        channel = obj or Channel(type=provider.key)
        read_only = obj and not self.has_change_permission(request, obj)
        may_be_digest = channel.pace == Pace.DIGEST if read_only else not channel.is_pager
        delivery = ["pace", *_OF_DIGESTS] if may_be_digest else ["pace"]
        delivery += ["fallback"] if channel.tracks_state else ["send_recovery", "fallback"]
        delivery += ["mentioned" if read_only else "mention"] if provider.mention_id else []
        if read_only:
            return [(None, {"fields": ["name", "type", "active", *delivery]})]
        return [
            (None, {"fields": ["name", "active"]}),
            (provider.label, {"fields": self.get_form(request, obj).settings_fields}),
            ("Delivery", {"fields": [*delivery, "quiet_hours"] if QuietHours.objects.exists() else delivery}),
        ]

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **kwargs: Any) -> Any:
        channel = kwargs.get("obj")
        if path := self.provider_of(request, channel).answer_path:
            context["answer_url"] = f"{settings.BASE_URL}/{path}"
        if channel:
            health = _health(channel)
            context |= {
                "health": health,
                "failing_since": local_time(health.failing_since),
                "last_sent": local_time(health.last_sent_at),
                "generated": once.take(request, channel),
                "address_form": TrialAddressForm(initial={"address": request.user.get_username()}),
            }
        return super().render_change_form(request, context, **kwargs)

    def save_related(self, request: HttpRequest, form: ChannelForm, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        channel = form.instance
        channel.quiet_hours.set(form.cleaned_data["quiet_hours"])
        if generated := form.change.generated:
            titled = {str(form.fields[name].label): secret for name, secret in generated.items()}
            once.show_once(request, channel, titled)
        channel_changed(channel, new_settings=bool(form.change.changed))

    def response_add(self, request: HttpRequest, obj: Channel, post_url_continue: Any = None) -> Any:
        if "_popup" in request.POST:
            return super().response_add(request, obj, post_url_continue)
        messages.success(request, f"“{obj}” was added. Try it with a test message.")
        return once.to_page_of(obj)

    def response_change(self, request: HttpRequest, obj: Channel) -> Any:
        if once.waits(request, obj):
            messages.success(request, f"“{obj}” was changed.")
            return once.to_page_of(obj)
        return super().response_change(request, obj)

    def test(self, request: HttpRequest, channel: Channel) -> None:
        address = ""
        if channel.provider.needs_address:
            form = TrialAddressForm({"address": request.POST.get("address") or request.user.get_username()})
            if not form.is_valid():
                messages.error(request, "Enter one email address for the test.")
                return
            address = form.cleaned_data["address"]
        outcome = send_test(channel, address)
        if outcome.result is Result.SENT:
            messages.success(request, f"Test message sent. {outcome.reason}")
        else:
            messages.error(request, f"Test message failed. {outcome.reason}")


def _health(channel: Channel) -> ChannelHealth:
    return getattr(channel, "health", None) or ChannelHealth()
