"""When the steps that failed in some runs were made good, whatever the order of the reports."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from django.db.models import Case, OuterRef, QuerySet, Subquery, When

from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.attempts import retried_well, speaks_for
from alerts.facts.workflows.models import ALERTING, Build, Run, RunStatus, Step

# A run that was cut short has more wrong with it than its failed steps.
_RAN_TO_ITS_END = (RunStatus.FAILED, RunStatus.PARTIAL_SUCCESS)


class Recovery:
    """`skipped` are further assets that will be asked about. Each answer is None while the problem lasts."""

    def __init__(self, run_ids: Collection[int], skipped: Collection[int], now: datetime) -> None:
        self._now = now
        self._runs = _with_successes(run_ids)
        self._failed = defaultdict[int, set[int | None]](set)
        steps = Step.objects.filter(run__among=run_ids, status__in=ALERTING)
        for run_id, asset_id in steps.values_list("run", "asset"):
            self._failed[run_id].add(asset_id)
        assets = {pk for failed in self._failed.values() for pk in failed if pk}.union(skipped)
        self._retired = set(Asset.objects.retired().filter(id__among=assets).values_list("id", flat=True))
        # By asset and partition. A failure without a partition is made good by any.
        self._built = defaultdict[tuple[int, str | None], list[datetime]](list)
        since = min((run.at for run in self._runs.values()), default=now)
        builds = Build.objects.filter(asset__among=assets, built_at__gt=since)
        for asset_id, partition, at in builds.values_list("asset", "partition", "built_at"):
            assert at
            for key in {None, partition or None}:
                self._built[asset_id, key].append(at)

    def names_a_failure(self, run_id: int) -> bool:
        """If not, the run recovers as one without steps does."""
        return any(self._failed[run_id])

    def of_skipped(self, run_id: int, asset_id: int) -> datetime | None:
        run = self._runs[run_id]
        built = (at for at in self._built.get((asset_id, run.partition), ()) if at > run.at)
        retired = self._now if asset_id in self._retired else None
        return _first([*built, run.whole_at, run.retried_at, retired])

    def of_failed(self, run_id: int, asset_id: int) -> datetime | None:
        was_corrected = asset_id not in self._failed[run_id]
        return self.of_skipped(run_id, asset_id) or (self._now if was_corrected else None)

    def of_run(self, run_id: int) -> datetime | None:
        """Once all that failed in it has recovered."""
        run, failed = self._runs[run_id], self._failed[run_id]
        times = [self.of_failed(run_id, pk) for pk in failed if pk]
        if None in failed or run.status not in _RAN_TO_ITS_END:
            times.append(_first([run.succeeded_at, run.retried_at]))
        return max(filter(None, times)) if all(times) else None


def _first(times: Iterable[datetime | None]) -> datetime | None:
    return min(filter(None, times), default=None)


def _with_successes(run_ids: Collection[int]) -> dict[int, Any]:
    def first(successes: QuerySet[Run]) -> Subquery:
        return Subquery(successes.order_by("at").values("at")[:1])

    own = Run.objects.filter(asset=OuterRef("asset"), status=RunStatus.SUCCESSFUL)
    later = own.filter(speaks_for(), at__gt=OuterRef("at"))
    retries = own.filter(run_id=OuterRef("run_id"), attempt__gte=OuterRef("attempt"))
    runs = Run.objects.filter(id__among=run_ids).annotate(
        succeeded_at=first(later),
        whole_at=first(later.exclude(selective=True)),
        retried_at=Case(When(retried_well(), then=first(retries))),
    )
    names = ("id", "status", "at", "partition", "succeeded_at", "whole_at", "retried_at")
    return {run.id: run for run in runs.values_list(*names, named=True)}
