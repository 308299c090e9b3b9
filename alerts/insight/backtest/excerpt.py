"""The part of a history that some plans would tell anyone of."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from alerts.detection.rules import event_findings, run_findings
from alerts.facts.events.models import CheckStatus, Event
from alerts.facts.workflows.facts import was_under_way
from alerts.facts.workflows.models import ALERTING, FINAL_FAILURE, UNDER_WAY, Run, RunStatus, failure_key
from alerts.insight.backtest.history import EVENT_TRAITS, History, ReplayedAlert
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.recoveries import Recoveries, heard_at, next_result

_RESULT = Q(status=RunStatus.SUCCESSFUL) | FINAL_FAILURE


class RunResult(NamedTuple):
    """A success or a final failure, as noise control counts them."""

    reported_at: datetime
    at: datetime
    id: int
    status: str


class Excerpt:
    def __init__(self, history: History, *plans: Plan) -> None:
        self._history = history
        wanted = {sort for plan in plans for sort in (*plan.routes, *plan.policies)}
        self._run_sorts = {key: sort for key, sort in history.run_sorts.items() if sort in wanted}
        self._event_sorts = {key: sort for key, sort in history.event_sorts.items() if sort in wanted}
        acknowledged = history.alerts.filter(
            asset__among={history.sorts[sort].asset_id for sort in wanted}, acknowledged_at__isnull=False
        )
        self._acknowledged = dict(acknowledged.values_list("key", "acknowledged_at"))
        failing = {asset_id for asset_id, status in self._run_sorts if status in ALERTING}
        self.items = [
            *self._run_statuses(),
            *self._failed_runs(failing),
            *self._event_statuses(),
            *self._failed_events(),
            *(item for item in history.raised if item.sort in wanted),
        ]
        self.results = self._results(failing & {asset_id for plan in plans for asset_id in plan.noise})

    def _item(
        self, key: str, sort: int, at: datetime, heard: datetime, ended: datetime | None
    ) -> ReplayedAlert:
        return ReplayedAlert(key, sort, at, heard, ended, self._acknowledged.get(key))

    def _run_statuses(self) -> Iterator[ReplayedAlert]:
        pairs = [key for key in self._run_sorts if key[1] not in ALERTING]
        if not pairs:
            return
        # A run of any status may have been pending.
        pending = {asset_id for asset_id, status in pairs if status == RunStatus.PENDING}
        names = ("id", "asset", "status", "at", "reported_at", "late_at", "statuses_seen", "started_at")
        rows = self._history.runs.filter(_one_of(pairs) | Q(asset__among=pending)).values_list(*names)
        for pk, asset_id, status, at, reported_at, late_at, seen, started_at in rows.iterator():
            sort = self._run_sorts.get((asset_id, RunStatus.PENDING))
            if sort is not None and status not in UNDER_WAY and was_under_way(seen):
                begun = min(started_at or at, at)
                yield ReplayedAlert(
                    run_findings.key_of(pk, RunStatus.PENDING), sort, begun, begun, begun, None
                )
            if status not in ALERTING and (sort := self._run_sorts.get((asset_id, status))) is not None:
                heard = heard_at(at, reported_at, late_at)
                yield self._item(run_findings.key_of(pk, status), sort, at, heard, heard)

    def _failed_runs(self, asset_ids: set[int]) -> Iterator[ReplayedAlert]:
        following = next_result(Run.objects.filter(_RESULT), RunStatus.SUCCESSFUL)
        rows = self._history.runs.filter(FINAL_FAILURE, asset__among=asset_ids).values_list(
            "asset", "at", "reported_at", "late_at", "id", "status", following
        )
        failures = sorted(
            (asset_id, heard_at(at, reported_at, late_at), at, pk, status, next_id)
            for asset_id, at, reported_at, late_at, pk, status, next_id in rows
        )
        recoveries = Recoveries(
            Run.objects.filter(status=RunStatus.SUCCESSFUL),
            {row[-1] for row in failures if row[-1]},
            self._history.period,
        )
        for asset_id, heard, at, pk, status, _ in failures:
            if (sort := self._run_sorts.get((asset_id, status))) is not None:
                yield self._item(failure_key(pk), sort, at, heard, recoveries.of(asset_id, at, heard))

    def _results(self, asset_ids: set[int]) -> dict[int, list[RunResult]]:
        found = defaultdict(list)
        rows = self._history.runs.filter(_RESULT, asset__among=asset_ids)
        for asset_id, late_at, reported_at, at, pk, status in rows.values_list(
            "asset", "late_at", *RunResult._fields
        ).iterator():
            found[asset_id].append(RunResult(heard_at(at, reported_at, late_at), at, pk, status))
        return {asset_id: sorted(results) for asset_id, results in found.items()}

    def _event_statuses(self) -> Iterator[ReplayedAlert]:
        pairs = [(key[0], key[2]) for key in self._event_sorts if key[2] not in event_findings.BAD]
        if not pairs:
            return
        repeats = self._repeats({asset_id for asset_id, _ in pairs})
        rows = self._history.events.filter(_one_of(pairs))
        for pk, at, reported_at, late_at, *traits in rows.values_list(
            "id", "at", "reported_at", "late_at", *EVENT_TRAITS
        ).iterator():
            if pk not in repeats and (sort := self._event_sorts.get(tuple(traits))) is not None:
                heard = heard_at(at, reported_at, late_at)
                yield self._item(event_findings.key_of(pk), sort, at, heard, heard)

    def _failed_events(self) -> Iterator[ReplayedAlert]:
        asset_ids = {key[0] for key in self._event_sorts if key[2] in event_findings.BAD}
        if not asset_ids:
            return
        checks, repeats = Event.objects.filter(type__in=event_findings.KINDS), self._repeats(asset_ids)
        results = checks.filter(status__in=[CheckStatus.SUCCESS, *event_findings.BAD])
        failures = list(
            self._history.events.filter(status__in=event_findings.BAD, asset__among=asset_ids).values_list(
                next_result(results, CheckStatus.SUCCESS), "id", "at", "reported_at", "late_at", *EVENT_TRAITS
            )
        )
        recoveries = Recoveries(
            checks.filter(status=CheckStatus.SUCCESS),
            {row[0] for row in failures if row[0]},
            self._history.period,
        )
        for _, pk, at, reported_at, late_at, *traits in failures:
            if pk not in repeats and (sort := self._event_sorts.get(tuple(traits))) is not None:
                heard = heard_at(at, reported_at, late_at)
                yield self._item(
                    event_findings.key_of(pk), sort, at, heard, recoveries.of(traits[0], at, heard)
                )

    def _repeats(self, asset_ids: set[int]) -> set[int]:
        return event_findings.repeated_statuses(self._history.events.filter(asset__among=asset_ids))


def _one_of(assets_and_statuses: Iterable[tuple[int, str]]) -> Q:
    by_status = defaultdict(set)
    for asset_id, status in assets_and_statuses:
        by_status[status].add(asset_id)
    return Q(*(Q(status=status, asset__among=ids) for status, ids in by_status.items()), _connector=Q.OR)
