"""Replaying stored batches through the detectors. Nothing here sends or stores."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Max

from alerts.common.progress import UNWATCHED, Progress
from alerts.detection.smart.detectors import Anomaly, Judgement
from alerts.detection.smart.history import samples_by_entity, starts_of
from alerts.detection.smart.models import Batch, Entity
from alerts.detection.smart.policy import Choices, policies_of

MOST_BATCHES = 200_000  # for one simulation, which someone is waiting for
MOST_FOR_A_CHART = 20_000

Unsaved = Mapping[int | None, Choices]


class Simulation(NamedTuple):
    fired: list[tuple[Entity, Anomaly]]  # newest first
    entities: list[Entity]  # those that have batches and would be monitored
    batches: int
    since: datetime | None  # set if older batches had to be left out


def simulate(
    entities: Sequence[Entity], unsaved: Unsaved, now: datetime, progress: Progress = UNWATCHED
) -> Simulation:
    since = _cut_off(entities, MOST_BATCHES)
    replays = list(_replays(entities, unsaved, since, now, chart=False, progress=progress))
    fired = [(entity, finding) for entity, outcome, _ in replays for finding in outcome.findings]
    fired.sort(key=lambda pair: pair[1].at, reverse=True)
    return Simulation(
        fired, [entity for entity, _, _ in replays], sum(count for _, _, count in replays), since
    )


def charted(entity: Entity, unsaved: Unsaved, now: datetime) -> Judgement:
    """The entity's batches with their bands, and what would have fired."""
    replays = _replays([entity], unsaved, _cut_off([entity], MOST_FOR_A_CHART), now, chart=True)
    return next((outcome for _, outcome, _ in replays), Judgement())


def _replays(
    entities: Sequence[Entity],
    unsaved: Unsaved,
    since: datetime | None,
    now: datetime,
    chart: bool,
    progress: Progress = UNWATCHED,
) -> Iterator[tuple[Entity, Judgement, int]]:
    policies = policies_of({entity.asset_id for entity in entities}, unsaved)
    engines = {entity: policies[entity.asset_id].engine_for(entity.key, entity.name) for entity in entities}
    monitored = [entity for entity, engine in engines.items() if engine.settings.enabled]
    batches = Batch.objects.filter(entity__among=[entity.pk for entity in monitored])
    progress.reach(0.1)
    samples = samples_by_entity(batches.filter(at__gte=since) if since else batches)
    if not samples:
        return
    grace = timedelta(minutes=max(policy.settings.stall_grace_minutes for policy in policies.values()))
    starts = starts_of(policies, min(own[0].at or now for own in samples.values()) - grace)
    progress = progress.step(0.4, 1, "Replaying them with these values")
    total, done = sum(map(len, samples.values())), 0
    for entity in monitored:
        if own := samples.get(entity.pk):
            # A reporter's clock may be ahead of ours.
            until = max(now, own[-1].at or now)
            outcome = engines[entity].replay(own, until=until, starts=starts[entity.asset_id], chart=chart)
            yield entity, outcome, len(own)
            progress.reach((done := done + len(own)) / total)


def _cut_off(entities: Sequence[Entity], most: int) -> datetime | None:
    """A time after which there are at most so many batches, or None if there are no more in all."""
    batches = Batch.objects.filter(entity__among=[entity.pk for entity in entities])
    if not batches[most:].exists():
        return None
    if len(entities) == 1:
        return batches.order_by("-at").values_list("at", flat=True)[most - 1]
    # Sorting the batches of many entities would read them all; halving the period reads a bounded number.
    last = (
        Entity.objects.filter(id__among=[entity.pk for entity in entities]).aggregate(
            at=Max("pattern__last_batch_at")
        )["at"]
        or batches.aggregate(at=Max("at"))["at"]
    )
    period = timedelta(days=32)
    while period > timedelta(seconds=1) and batches.filter(at__gte=last - period)[most:].exists():
        period /= 2
    since: datetime = last - period
    return since
