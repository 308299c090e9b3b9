"""What is stored of the past: batches, and the starts of their pipelines."""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime, time, timedelta
from operator import attrgetter

from django.db.models import QuerySet

from alerts.detection.smart.detectors import Sample
from alerts.detection.smart.models import Batch, Pattern
from alerts.facts.workflows.models import Run, WorkflowStatus
from deliveries.db.sql import writing

KEPT = timedelta(days=30)
ENTITIES_AT_ONCE = 100
BATCHES_AT_ONCE = 10_000  # so that no clean-up keeps reports waiting


def samples_by_entity(batches: QuerySet[Batch]) -> dict[int, list[Sample]]:
    """Each entity's, oldest first."""
    samples = defaultdict(list)
    for entity, *sample in batches.values_list("entity", *Sample._fields):
        samples[entity].append(Sample._make(sample))
    return {entity: sorted(own, key=attrgetter("at")) for entity, own in samples.items()}


def starts_of(asset_ids: Collection[int], since: datetime) -> defaultdict[int, list[datetime]]:
    """When the pipelines' runs started, in order: those from `since` on, and the latest in any case."""
    runs = Run.objects.filter(asset__among=asset_ids, at__gte=since)
    latest = Run.objects.filter(id__in=WorkflowStatus.objects.filter(asset__among=asset_ids).values("run"))
    starts = defaultdict(list)
    for asset_id, start in sorted(
        {(run.asset_id, run.begun_at) for run in runs.timings() + latest.timings()}
    ):
        starts[asset_id].append(start)
    return starts


def forget_old_batches() -> None:
    """Counted back from each entity's last batch, so that one that has stopped keeps its chart."""
    by_day = defaultdict(list)
    for pk, last_batch_at in Pattern.objects.values_list("pk", "last_batch_at"):
        if last_batch_at:
            by_day[last_batch_at.date()].append(pk)
    for day, entities in by_day.items():
        oldest = datetime.combine(day, time(), UTC) - KEPT
        for first in range(0, len(entities), ENTITIES_AT_ONCE):
            old = Batch.objects.filter(
                entity__among=entities[first : first + ENTITIES_AT_ONCE], at__lt=oldest
            )
            while ids := list(old.values_list("id", flat=True)[:BATCHES_AT_ONCE]):
                with writing():
                    Batch.objects.filter(id__among=ids).delete()
