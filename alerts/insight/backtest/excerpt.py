"""The part of a history that some plans would tell anyone of."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache, lru_cache
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Q

from alerts.common.progress import UNWATCHED, Progress
from alerts.detection.rules import event_findings, event_wording, run_findings
from alerts.facts.events.models import CheckStatus, Event
from alerts.facts.workflows.facts import was_under_way
from alerts.facts.workflows.models import ALERTING, FINAL_FAILURE, UNDER_WAY, Run, RunStatus, failure_key
from alerts.incidents.alerts.models import INFORMATIONAL_KINDS, Activity, Kind
from alerts.incidents.alerts.signatures import signature_of
from alerts.insight.backtest.deeds import read_acknowledgements
from alerts.insight.backtest.history import EventTraits, History, ReplayedAlert
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.recoveries import TIMES, Recoveries, heard_at, next_result
from alerts.insight.backtest.skips import unraised_skips

_BETWEEN_WORDS_OF_PROGRESS = 2_000  # items
_RESULT = Q(status=RunStatus.SUCCESSFUL) | FINAL_FAILURE
_traits_of: Callable[[Any], Any] = attrgetter(*EventTraits._fields)


class RunResult(NamedTuple):
    """A success or a final failure, as noise control counts them."""

    reported_at: datetime
    at: datetime
    id: int
    status: str
    partition: str | None


class Excerpt:
    def __init__(self, history: History, *plans: Plan, progress: Progress = UNWATCHED) -> None:
        self._history = history
        wanted = _with_their_incidents(history, {s for plan in plans for s in (*plan.routes, *plan.policies)})
        asset_ids = {history.sorts[sort].asset_id for sort in wanted}
        self._run_sorts = {key: sort for key, sort in history.run_sorts.items() if sort in wanted}
        self._event_sorts = {key: sort for key, sort in history.event_sorts.items() if sort in wanted}
        self.acknowledged = read_acknowledgements(
            history.alerts.filter(asset__among=asset_ids), history.period
        )
        failing = {asset_id for asset_id, status in self._run_sorts if status in ALERTING}
        # Their failures can outlast a success.
        in_parts = Q(partition__isnull=False) | Q(selective__isnull=False)
        with_parts = history.runs.filter(FINAL_FAILURE, in_parts, asset__among=failing)
        partitioned = set(with_parts.values_list("asset", flat=True).distinct())
        progress.reach(0.05)
        self.results = self._results(partitioned | (failing & {pk for plan in plans for pk in plan.noise}))
        with_results = {asset_id: self.results[asset_id] for asset_id in partitioned}
        self.items = list(self._failed_runs(failing, with_results, progress.step(0.1, 0.6)))
        rest = chain(
            unraised_skips(
                history, {key: sort for key, sort in history.skip_sorts.items() if sort in wanted}
            ),
            self._run_statuses(),
            self._event_statuses(),
            self._failed_events(),
            (item for item in history.raised if item.sort in wanted),
        )
        progress = progress.step(0.6, 1)
        while some := list(islice(rest, _BETWEEN_WORDS_OF_PROGRESS)):
            self.items += some
            progress.reach(len(self.items) / (history.facts or 1))
        # Two plain sorts are several times quicker than one by pairs, and no other thread runs during one.
        for name in ("occurred_at", "raised_at"):
            self.items.sort(key=attrgetter(name))
        self.links = history.links.by_key(asset_ids)
        recorded = history.alerts.filter(asset__among=asset_ids, problem=event_findings.PROBLEM)
        # A failed test that explains an alert has one itself, whether or not a rule asks for it.
        self.causes = {*self.links.values(), *recorded.exclude(withheld_for="").values_list("key", flat=True)}
        reopened = {deed.asset_id for deed in history.deeds if deed.action == Activity.Action.REOPENED}
        self._judged = self._times_judged(reopened & asset_ids)

    def reports(self, progress: Progress) -> Iterator[tuple[datetime, Sequence[ReplayedAlert]]]:
        """The items that are raised together, in order."""
        given = 0
        for at, group in groupby(self.items, attrgetter("raised_at")):
            progress.reach(given / len(self.items))
            yield at, (items := list(group))
            given += len(items)

    def next_end(self, item: ReplayedAlert, now: datetime) -> datetime | None:
        """Of an alert that someone reopens. If it had recovered, the asset's next result ends it again."""
        if not item.resolved_at or item.resolved_at > now:
            return None  # it ends when it would have
        if ends := self._history.reopened.get(item.key):
            return ends.last if ends.last and ends.last > now else None
        return next((at for at in self._judged[self._history.sorts[item.sort].asset_id] if at > now), None)

    def _times_judged(self, asset_ids: set[int]) -> defaultdict[int, list[datetime]]:
        found = defaultdict(list)
        for facts in (self._history.runs.filter(status=RunStatus.SUCCESSFUL), self._history.events):
            for fact in (
                facts.filter(asset__among=asset_ids).values_list("asset", *TIMES, named=True)
                if asset_ids
                else ()
            ):
                found[fact.asset].append(heard_at(fact))
        for times in found.values():
            times.sort()
        return found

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
                yield _informational(key, sort, begun, begun)
            sort = self._run_sorts.get((run.asset, run.status))
            if sort is not None and run.status not in ALERTING:
                yield _informational(run_findings.key_of(run.id, run.status), sort, run.at, heard_at(run))

    def _failed_runs(
        self, asset_ids: set[int], partitioned: Mapping[int, Sequence[RunResult]], progress: Progress
    ) -> Iterator[ReplayedAlert]:
        following = next_result(Run.objects.filter(_RESULT), RunStatus.SUCCESSFUL)
        rows = self._history.runs.filter(FINAL_FAILURE, asset__among=asset_ids).annotate(next_id=following)
        failures = sorted(
            rows.values_list("id", "asset", "status", "partition", "next_id", *TIMES, named=True)
        )
        progress.reach(0.4)
        signatures = self._signatures(asset_ids, {run.id for run in failures})
        progress.reach(0.5)
        recoveries = Recoveries(
            Run.objects.filter(status=RunStatus.SUCCESSFUL),
            {run.next_id for run in failures if run.next_id},
            self._history.period,
        )
        progress.reach(0.8)
        succeeded_at: dict[int, datetime | None] = {}
        for asset_id, results in partitioned.items():
            last = None
            for result in results:
                if result.status != RunStatus.SUCCESSFUL:
                    succeeded_at[result.id] = last
                else:
                    last = max(last or result.at, result.at)
                    if result.partition:
                        recoveries.add((asset_id, result.partition), result.at, result.reported_at)
        # When its tables were built is known only from its alert.
        built = self._history.alerts.filter(
            asset__among=partitioned, kind=Kind.RUN_FAILED, run__selective__isnull=False
        )
        ends = {
            pk: (resolved, at or resolved)
            for pk, resolved, at in built.values_list("run", "resolved_at", "recovered_at")
        }
        for pk in ends:
            if reopened := self._history.reopened.get(failure_key(pk)):
                ends[pk] = reopened.first, reopened.first
        for run in failures:
            if (sort := self._run_sorts.get((run.asset, run.status))) is not None:
                heard, signature = heard_at(run), signatures.get(run.id, "")
                resolved_at, recovered_at = ends.get(run.id) or recoveries.of(
                    (run.asset, run.partition), run.at, heard
                )
                yield ReplayedAlert(
                    failure_key(run.id),
                    sort,
                    run.at,
                    heard,
                    resolved_at,
                    recovered_at,
                    signature,
                    succeeded_at.get(run.id),
                )

    def _signatures(self, asset_ids: set[int], run_ids: set[int]) -> dict[int, str]:
        """Errors are long, so only those of runs without an alert are read."""
        alerts = self._history.alerts.filter(asset__among=asset_ids, kind=Kind.RUN_FAILED)
        found = dict(alerts.values_list("run", "signature"))
        of_error = lru_cache(1_024)(lambda error: signature_of(Kind.RUN_FAILED, "", "", error))
        others = Run.objects.filter(id__among=run_ids - found.keys()).values_list("id", "error")
        return found | {pk: of_error(error) for pk, error in others.iterator()}

    def _results(self, asset_ids: set[int]) -> dict[int, list[RunResult]]:
        found = defaultdict(list)
        rows = self._history.runs.filter(_RESULT, asset__among=asset_ids)
        for run in rows.values_list("id", "asset", "status", "partition", *TIMES, named=True).iterator():
            found[run.asset].append(RunResult(heard_at(run), run.at, run.id, run.status, run.partition))
        return {asset_id: sorted(results) for asset_id, results in found.items()}

    def _event_statuses(self) -> Iterator[ReplayedAlert]:
        pairs = [(key.asset, key.status) for key in self._event_sorts if key.status not in event_findings.BAD]
        if not pairs:
            return
        repeats = self._repeats({asset_id for asset_id, _ in pairs})
        rows = self._history.events.filter(_one_of(pairs))
        for event in rows.values_list("id", *TIMES, *EventTraits._fields, named=True).iterator():
            if event.id not in repeats and (sort := self._event_sorts.get(_traits_of(event))) is not None:
                yield _informational(event_findings.key_of(event.id), sort, event.at, heard_at(event))

    def _failed_events(self) -> Iterator[ReplayedAlert]:
        asset_ids = {key.asset for key in self._event_sorts if key.status in event_findings.BAD}
        if not asset_ids:
            return
        checks, repeats = Event.objects.filter(type__in=event_findings.KINDS), self._repeats(asset_ids)
        results = checks.filter(status__in=[CheckStatus.SUCCESS, *event_findings.BAD])
        rows = self._history.events.filter(status__in=event_findings.BAD, asset__among=asset_ids)
        rows = rows.annotate(next_id=next_result(results, CheckStatus.SUCCESS))
        failures = sorted(rows.values_list("id", "next_id", *TIMES, *EventTraits._fields, named=True))
        recoveries = Recoveries(
            checks.filter(status=CheckStatus.SUCCESS),
            {event.next_id for event in failures if event.next_id},
            self._history.period,
        )
        for event in failures:
            if event.id not in repeats and (sort := self._event_sorts.get(_traits_of(event))) is not None:
                heard, signature = heard_at(event), _signature_of_event(event.type, event.status)
                ended = recoveries.of((event.asset, None), event.at, heard)
                yield ReplayedAlert(event_findings.key_of(event.id), sort, event.at, heard, *ended, signature)

    def _repeats(self, asset_ids: set[int]) -> set[int]:
        return event_findings.repeated_statuses(self._history.events.filter(asset__among=asset_ids))


def _informational(key: str, sort: int, at: datetime, heard: datetime) -> ReplayedAlert:
    return ReplayedAlert(key, sort, at, heard, heard)


def _with_their_incidents(history: History, sorts: set[int]) -> set[int]:
    """An alert that goes nowhere still changes its incident, and an incident its followers."""
    problems = {(history.sorts[one].asset_id, history.sorts[one].problem) for one in sorts}
    related = history.links.bearing_on({asset_id for asset_id, _ in problems})
    return sorts | {
        position
        for position, sort in enumerate(history.sorts)
        if sort.kind not in INFORMATIONAL_KINDS
        and (sort.asset_id in related or (sort.asset_id, sort.problem) in problems)
    }


@cache
def _signature_of_event(type: str, status: str) -> str:
    """The names in its title are the same for all of an asset's alerts."""
    kind, _ = event_findings.kind_and_problem(type, status)
    return signature_of(kind, "", event_wording.title(type, status, defaultdict(str)), "")


def _one_of(assets_and_statuses: Iterable[tuple[int, str]]) -> Q:
    by_status = defaultdict(set)
    for asset_id, status in assets_and_statuses:
        by_status[status].add(asset_id)
    return Q(*(Q(status=status, asset__among=ids) for status, ids in by_status.items()), _connector=Q.OR)
