"""The workflows and tables whose next failure would reach nobody, or not everyone who is set to hear."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q
from django.urls import reverse

from alerts.common.environments import PRODUCTION, marked
from alerts.facts.catalog.environments import in_environment
from alerts.facts.catalog.models import Asset, AssetType
from alerts.facts.workflows.models import Build
from alerts.incidents.alerts.models import Kind
from alerts.insight.faults import Fault, Fix, in_words, setbacks_in
from alerts.insight.next_failure import next_failures
from alerts.routing.resolver.hearing import Hearing, Obstacle, PassedOver, Recipient


class Shortfall(NamedTuple):
    id: int
    name: str
    is_table: bool
    setbacks: list[PassedOver | Recipient]  # worded only for the assets that a page shows
    at: datetime

    @property
    def url(self) -> str:
        return reverse("assets:detail" if self.is_table else "workflows:detail", args=[self.id])

    @property
    def faults(self) -> list[Fault]:
        if self.setbacks:
            return list(dict.fromkeys(in_words(one, self.id, self.at) for one in self.setbacks))
        if self.is_table:
            return [Fault("It has a test that no rule covers", (Fix("Add a rule", reverse("rules:new")),))]
        return [Fault("It has no alert, and no rule covers it", (Fix("Pick channels", self.url),))]


class Shortfalls(NamedTuple):
    workflows: int
    tables: int  # that have tests, or whose build a rule covers
    unheard: list[Shortfall]
    partly_heard: list[Shortfall]


def shortfalls(
    now: datetime, environment: str = PRODUCTION, among: Collection[int] | None = None
) -> Shortfalls:
    """`among` limits it to these workflows and tables."""

    def chosen(link: str) -> Q:
        return in_environment(environment, link) if among is None else Q((f"{link}__among", among))

    live = Asset.objects.workflows().live().of_environment(environment)
    listed_workflows = live if among is None else live.filter(id__among=among)
    workflows = [
        (pk, marked(*named), type)
        for pk, type, *named in listed_workflows.values_list("id", "type", "name", "environment")
    ]
    tests = list(
        Asset.upstream.through.objects.filter(
            chosen("to_asset"),
            from_asset__type=AssetType.TEST_CASE,
            to_asset__type=AssetType.TABLE,
            from_asset__retired_at=None,
            to_asset__retired_at=None,
        ).values_list("from_asset", "to_asset", "to_asset__name", "to_asset__environment")
    )
    types = {pk: type for pk, _, type in workflows} | {pk: AssetType.TEST_CASE for pk, *_ in tests}
    built = Build.objects.filter(chosen("asset"), asset__type=AssetType.TABLE, asset__retired_at=None)
    rows = built.values_list("asset", "workflow", "asset__name", "asset__environment").distinct()
    builds = [(pk, marked(*named), workflow) for pk, workflow, *named in rows]
    if builders := {workflow for _, _, workflow in builds} - types.keys():
        types |= dict(live.filter(id__among=builders).values_list("id", "type"))
    hearings = next_failures(types | {pk: AssetType.TABLE for pk, _, _ in builds}, now)
    by_asset = defaultdict(list, {(name, pk, False): [hearings[pk]] for pk, name, _ in workflows})
    for test_id, pk, *named in tests:
        by_asset[marked(*named), pk, True].append(hearings[test_id])
    # Without a rule, a broken table is only its workflow's failure, which is listed if nobody hears of it.
    for pk, name in {(pk, name) for pk, name, _ in builds if hearings[pk].matches}:
        by_asset[name, pk, True].append(hearings[pk])
    lost = {pk for pk, _, workflow in builds if workflow in hearings and not _arrives(hearings[workflow])}

    found = Shortfalls(len(workflows), len(by_asset) - len(workflows), [], [])
    for (name, pk, is_table), own in sorted(by_asset.items()):
        at_stake = [hearing for hearing in own if hearing.case.kind != Kind.BUILD_FAILED or pk in lost]
        silent = [hearing for hearing in at_stake if not _arrives(hearing)]
        setbacks = [setback for hearing in silent or own for setback in setbacks_in(hearing)]
        if silent or setbacks:
            listed = found.unheard if silent else found.partly_heard
            listed.append(Shortfall(pk, name, is_table, setbacks, now))
    # Those that someone set up come first, since people count on them.
    found.unheard.sort(key=lambda asset: not asset.setbacks)
    return found


def _arrives(hearing: Hearing) -> bool:
    """An address that was picked by hand is mailed even after its user has left."""
    return any(recipient.doubt in (None, Obstacle.USER_LEFT) for recipient in hearing.in_the_end.recipients)
