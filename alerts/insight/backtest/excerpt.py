"""The part of a history that some plans would tell anyone of."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Q

from alerts.detection.rules import event_findings, run_findings
from alerts.facts.events.models import CheckStatus, Event
from alerts.facts.workflows.facts import was_under_way
from alerts.facts.workflows.models import ALERTING, FINAL_FAILURE, UNDER_WAY, Run, RunStatus, failure_key
from alerts.insight.backtest.history import EventTraits, History, ReplayedAlert
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.recoveries import TIMES, Recoveries, heard_at, next_result

_RESULT = Q(status=RunStatus.SUCCESSFUL) | FINAL_FAILURE
_traits_of: Callable[[Any], Any] = attrgetter(*EventTraits._fields)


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
        pairs = [(asset_id, status) for asset_id, status in self._run_sorts if status not in ALERTING]
        if not pairs:
            return
        # A run of any status may have been pending.
        pending = {asset_id for asset_id, status in pairs if status == RunStatus.PENDING}
        rows = self._history.runs.filter(_one_of(pairs) | Q(asset__among=pending))
        names = ("id", "asset", "status", "statuses_seen", "started_at", *TIMES)
        for run in rows.values_list(*names, named=True).iterator():
            sort = self._run_sorts.get((run.asset, RunStatus.PENDING))
            if sort is not None and run.status not in UNDER_WAY and was_under_way(run.statuses_seen):
                begun = min(run.started_at or run.at, run.at)
                key = run_findings.key_of(run.id, RunStatus.PENDING)
                yield ReplayedAlert(key, sort, begun, begun, begun, None)
            sort = self._run_sorts.get((run.asset, run.status))
            if sort is not None and run.status not in ALERTING:
                heard = heard_at(run)
                yield self._item(run_findings.key_of(run.id, run.status), sort, run.at, heard, heard)

    def _failed_runs(self, asset_ids: set[int]) -> Iterator[ReplayedAlert]:
        following = next_result(Run.objects.filter(_RESULT), RunStatus.SUCCESSFUL)
        rows = self._history.runs.filter(FINAL_FAILURE, asset__among=asset_ids).annotate(next_id=following)
        failures = list(rows.values_list("id", "asset", "status", "next_id", *TIMES, named=True))
        heard_of = {run.id: heard_at(run) for run in failures}
        failures.sort(key=lambda run: (run.asset, heard_of[run.id], run.at, run.id))
        recoveries = Recoveries(
            Run.objects.filter(status=RunStatus.SUCCESSFUL),
            {run.next_id for run in failures if run.next_id},
            self._history.period,
        )
        for run in failures:
            if (sort := self._run_sorts.get((run.asset, run.status))) is not None:
                heard = heard_of[run.id]
                ended = recoveries.of(run.asset, run.at, heard)
                yield self._item(failure_key(run.id), sort, run.at, heard, ended)

    def _results(self, asset_ids: set[int]) -> dict[int, list[RunResult]]:
        found = defaultdict(list)
        rows = self._history.runs.filter(_RESULT, asset__among=asset_ids)
        for run in rows.values_list("id", "asset", "status", *TIMES, named=True).iterator():
            found[run.asset].append(RunResult(heard_at(run), run.at, run.id, run.status))
        return {asset_id: sorted(results) for asset_id, results in found.items()}

    def _event_statuses(self) -> Iterator[ReplayedAlert]:
        pairs = [(key.asset, key.status) for key in self._event_sorts if key.status not in event_findings.BAD]
        if not pairs:
            return
        repeats = self._repeats({asset_id for asset_id, _ in pairs})
        rows = self._history.events.filter(_one_of(pairs))
        for event in rows.values_list("id", *TIMES, *EventTraits._fields, named=True).iterator():
            if event.id not in repeats and (sort := self._event_sorts.get(_traits_of(event))) is not None:
                heard = heard_at(event)
                yield self._item(event_findings.key_of(event.id), sort, event.at, heard, heard)

    def _failed_events(self) -> Iterator[ReplayedAlert]:
        asset_ids = {key.asset for key in self._event_sorts if key.status in event_findings.BAD}
        if not asset_ids:
            return
        checks, repeats = Event.objects.filter(type__in=event_findings.KINDS), self._repeats(asset_ids)
        results = checks.filter(status__in=[CheckStatus.SUCCESS, *event_findings.BAD])
        rows = self._history.events.filter(status__in=event_findings.BAD, asset__among=asset_ids)
        rows = rows.annotate(next_id=next_result(results, CheckStatus.SUCCESS))
        failures = list(rows.values_list("id", "next_id", *TIMES, *EventTraits._fields, named=True))
        recoveries = Recoveries(
            checks.filter(status=CheckStatus.SUCCESS),
            {event.next_id for event in failures if event.next_id},
            self._history.period,
        )
        for event in failures:
            if event.id not in repeats and (sort := self._event_sorts.get(_traits_of(event))) is not None:
                heard = heard_at(event)
                ended = recoveries.of(event.asset, event.at, heard)
                yield self._item(event_findings.key_of(event.id), sort, event.at, heard, ended)

    def _repeats(self, asset_ids: set[int]) -> set[int]:
        return event_findings.repeated_statuses(self._history.events.filter(asset__among=asset_ids))


def _one_of(assets_and_statuses: Iterable[tuple[int, str]]) -> Q:
    by_status = defaultdict(set)
    for asset_id, status in assets_and_statuses:
        by_status[status].add(asset_id)
    return Q(*(Q(status=status, asset__among=ids) for status, ids in by_status.items()), _connector=Q.OR)
