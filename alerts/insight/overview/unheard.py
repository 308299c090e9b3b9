"""The workflows whose next failure would reach nobody."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from operator import attrgetter
from typing import NamedTuple

import orjson
from django.db.models import TextField
from django.db.models.functions import Cast
from django.urls import reverse

from alerts.accounts.models import User
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.subjects import Subject, subjects_in
from alerts.facts.workflows.models import RunStatus
from alerts.insight.overview.faults import Fault, channel_fault
from alerts.routing.channel_state import fault_of
from alerts.routing.resolver.audience import Audience
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Reach
from alerts.routing.rules.models import Rule
from alerts.routing.rules.rule_set import current_rules
from alerts.routing.rules.trigger_inputs import of_run
from alerts.routing.workflows.models import Subscription
from channels.models import Channel

NO_ALERT = Fault("It has no alert, and no rule covers it", "Pick channels")


class Unheard(NamedTuple):
    id: int
    name: str
    blocked: list[Fault]
    gaps: list[tuple[Rule, str]]  # worded only for the workflows that a page shows

    @property
    def faults(self) -> list[Fault]:
        worded = (
            Fault(
                f'The rule "{rule}" reaches nobody. {gap}',
                "Open the rule",
                reverse("rules:detail", args=[rule.pk]),
            )
            for rule, gap in self.gaps
        )
        return list(dict.fromkeys([*self.blocked, *worded])) or [NO_ALERT]


class _Channels:
    """What blocks each way to a person, or None. Thousands of workflows share a few ways."""

    def __init__(self, now: datetime) -> None:
        stored = Channel.with_built_in.select_related("health")
        self._faults = {channel.pk: channel_fault(channel, now) for channel in stored}
        self._now = now
        self._active = set(User.objects.filter(is_active=True).values_list("email", flat=True))
        self.of_choice = cache(self._of_choice)

    def of(self, channel: Channel) -> Fault | None:
        if channel.pk not in self._faults:  # the installation's mail is made at its first use
            self._faults[channel.pk] = channel_fault(channel, self._now)
        return self._faults[channel.pk]

    def _of_choice(self, channel_id: int, recipients_json: str) -> Fault | None:
        if (recipients := orjson.loads(recipients_json)) and self._active.isdisjoint(recipients):
            return Fault(f"No longer an active user: {', '.join(recipients)}", "Pick recipients")
        return self._faults.get(channel_id)


def unheard_workflows(now: datetime) -> list[Unheard]:
    """Those that someone set up come first, since people count on them."""
    if any(not fault_of(channel, now) for channel, _ in Configuration().fallback):
        return []
    channels, heard = _Channels(now), set()
    blocked: defaultdict[int, list[Fault]] = defaultdict(list)
    picked = Subscription.objects.order_by("id").values_list(
        "asset", "channel", Cast("recipients", TextField())
    )
    for pk, channel_id, recipients in picked:
        if fault := channels.of_choice(channel_id, recipients):
            blocked[pk].append(fault)
        else:
            heard.add(pk)

    subjects = subjects_in(Asset.objects.workflows().exclude(id__among=heard)).values()
    rule_set, audience, failure = (
        current_rules(),
        Audience(asset_ids=[s.id for s in subjects]),
        of_run(RunStatus.FAILED),
    )

    def by_rules(subject: Subject) -> Iterator[tuple[Rule, Reach]]:
        for matcher in rule_set.matching(subject, failure):
            for destination in matcher.parts.destinations:
                yield matcher.rule, audience.reach(destination, asset_id=subject.id)

    found = []
    for subject in sorted(subjects, key=attrgetter("label")):
        faults, gaps = blocked[subject.id], []
        for rule, reach in by_rules(subject):
            ways = [channels.of(recipient.channel) for recipient in reach.recipients]
            if None in ways:
                break
            faults += filter(None, ways)
            gaps += [(rule, one.sentence) for one in reach.passed_over]
        else:
            found.append(Unheard(subject.id, subject.label, faults, gaps))
    return sorted(found, key=lambda workflow: not (workflow.blocked or workflow.gaps))
