"""The settings that decide who hears."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache, cached_property

from django.db.models import QuerySet

from alerts.accounts.people.directory import Directory
from alerts.routing.contacts.models import ContactMethod
from alerts.routing.escalation.models import Policy
from alerts.routing.following.reach import Follows
from alerts.routing.resolver.hearing import Place
from alerts.routing.rotations.rota import Rota
from alerts.routing.rules.models import Rule
from alerts.routing.rules.rule_set import RuleSet, current_rules
from alerts.routing.workflows.subscriptions import Choice, choices_of
from channels.models import INSTALLATION_MAIL, Channel
from deliveries.db.compiled import compiled
from deliveries.mail_server import has_mail_server


def _channel_key(name: str) -> str:
    return name.removeprefix("#").casefold()


@compiled
def _channels() -> QuerySet[Channel]:
    return Channel.with_built_in.select_related("health")


class Configuration:
    """Reads each table once, when it is first needed.

    `rule` and `choices` take the place of their saved selves, and `rules` that of all rules.
    Only one that is for `sending` stores the installation's mail channel at its first use.
    """

    def __init__(
        self,
        rule: Rule | None = None,
        rules: Iterable[Rule] | None = None,
        choices: Mapping[int, Choice] | None = None,
        sending: bool = False,
        directory: Directory | None = None,
    ) -> None:
        self._rule, self._rules = rule, None if rules is None else list(rules)
        self._choices, self._sending = dict(choices or {}), sending
        self.directory = directory or Directory()
        self.rota = Rota(self.directory)
        self.timetable = cache(lambda policy_id: self.policies[policy_id].timetable())

    @cached_property
    def rule_set(self) -> RuleSet:
        rule_set = current_rules() if self._rules is None else RuleSet(self._rules)
        return rule_set.copy_with(self._rule) if self._rule else rule_set

    @cached_property
    def all_rules(self) -> list[Rule]:
        """The inactive ones too."""
        rules = Rule.objects.all() if self._rules is None else self._rules
        return [*(r for r in rules if r.pk != self._rule.pk), self._rule] if self._rule else list(rules)

    def choices(self, asset_ids: Collection[int]) -> Mapping[int, Choice]:
        if unread := set(asset_ids) - self._choices.keys():
            stored = choices_of(unread)
            self._choices |= {pk: stored[pk] for pk in unread}
        return self._choices

    @cached_property
    def channels(self) -> dict[int, Channel]:
        return {channel.pk: channel for channel in _channels()}

    @cached_property
    def channels_by_name(self) -> dict[str, Channel]:
        return {channel.name: channel for channel in self.channels.values() if not channel.built_in}

    def channel_called(self, name: str) -> Channel | None:
        """As a tool spells it: in any letter case, with or without a leading `#`."""
        return self.channels_by_name.get(name) or self._channels_by_key.get(_channel_key(name))

    @cached_property
    def _channels_by_key(self) -> dict[str, Channel]:
        return {_channel_key(name): self.channels_by_name[name] for name in sorted(self.channels_by_name)}

    @cached_property
    def mail(self) -> Channel:
        if stored := next(
            (one for one in self.channels.values() if one.built_in and not one.is_personal), None
        ):
            return stored
        if self._sending:
            return Channel.installation_mail()
        return Channel(pk=0, name=INSTALLATION_MAIL, built_in=True, **Channel.mail_defaults())

    @cached_property
    def has_mail_server(self) -> bool:
        return has_mail_server()

    @cached_property
    def fallback(self) -> list[Place]:
        return [
            (channel, address)
            for channel in self.channels_by_name.values()
            if channel.fallback and channel.active
            for address in (self.directory.admins if channel.provider.needs_address else [""])
        ]

    @cached_property
    def methods(self) -> dict[int, list[ContactMethod]]:
        """In order, by the id of each user who has chosen any."""
        chosen: dict[int, list[ContactMethod]] = {}
        for method in ContactMethod.objects.select_related("user", "bot"):
            chosen.setdefault(method.user_id, []).append(method)
        return chosen

    @cached_property
    def follows(self) -> Follows:
        return Follows()

    @cached_property
    def policies(self) -> dict[int, Policy]:
        return Policy.objects.in_bulk()
