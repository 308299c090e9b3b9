"""Storing run reports, in the same few statements for one or for thousands."""

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from django.db.models import QuerySet

from alerts.common.arrival_order import order_keeper
from alerts.common.fields import arrival_times
from alerts.common.slow_clocks import may_be_slow, mover
from alerts.facts.backlog.queueing import await_judgement
from alerts.facts.catalog.describe import Description, describe_assets
from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.catalog.reporter import NO_TOKEN, Reporter
from alerts.facts.catalog.reports import DETAILS
from alerts.facts.uptime.lateness import Arrival
from alerts.facts.workflows.attempts import retried_well, speaks_for
from alerts.facts.workflows.facts import (
    RunFacts,
    facts_of,
    is_another_attempt,
    merge,
    revises_another_attempt,
)
from alerts.facts.workflows.models import ALERTING, UNDER_WAY, Run, RunStatus
from alerts.facts.workflows.reports import BareRunReport, RunReport
from alerts.facts.workflows.steps import StoredRun, assets_of, error_of, store_work, work_of
from deliveries.db.sql import insert_rows, matching, update_rows, writing

Identity = tuple[int, str, int]
Placed = dict[Identity, Identity]  # from the attempt as reported to the one that it is stored as
Combine = Callable[[RunFacts, RunFacts], RunFacts]
_IDENTITY = ("asset", "run_id", "attempt")
_FIELDS = (*_IDENTITY, *RunFacts._fields)
_facts = attrgetter(*RunFacts._fields)
_IF_KNOWN = "(asset_id, run_id, attempt) DO NOTHING"  # named, or PostgreSQL would look up each id too
_keep_arrival_order = order_keeper(Run)
_move_after_successes = mover(
    Run,
    lambda: Run.objects.filter(~retried_well(), status__in=ALERTING),
    lambda: Run.objects.filter(speaks_for(), status=RunStatus.SUCCESSFUL),
)


def store_runs(
    reports: Sequence[BareRunReport],
    combine: Combine = merge,
    *,
    arrival: Arrival | None = None,
    reporters: Sequence[Reporter] = (),
) -> None:
    """`reporters` has one for each report, since several tokens' reports may share a commit."""
    reporters = reporters or [NO_TOKEN] * len(reports)
    arrival = arrival or Arrival()
    keys = [AssetKey(report.workflow, report.source, report.type, report.environment) for report in reports]
    with writing():
        assets = asset_ids(keys)
        reported: dict[Identity, list[RunFacts]] = {}
        descriptions, steps = [], {}
        times, dated_failures = list(arrival_times(len(reports))), set()
        for report, key, now, reporter in zip(reports, keys, times, reporters, strict=True):
            facts = facts_of(report, now, arrival, reporter.token)
            if facts.status in ALERTING and may_be_slow(facts.at, now):
                dated_failures.add(report.run_id)
            identity = assets[key], report.run_id, report.attempt
            if type(report) is not BareRunReport and isinstance(report, RunReport):  # `isinstance` is slow
                if not DETAILS.isdisjoint(report.model_fields_set):
                    descriptions.append(Description(key, report.source, facts.at, report, reporter))
                tells_of_steps = report.steps is not None or report.selective or report.manifest
                if tells_of_steps and report.status not in UNDER_WAY:
                    steps[identity] = work_of(report, key, reporter)
                    facts = facts._replace(error=facts.error or error_of(report.steps or ()))
            reported.setdefault(identity, []).append(facts)
        describe_assets(descriptions)
        step_assets = assets_of(steps.values())

        stored, placed = _store(reported, combine)
        changed = list(stored)
        if steps:
            steps = {placed[identity]: rows for identity, rows in steps.items()}
            runs = map(StoredRun._make, _stored(steps).values_list(*StoredRun._fields))
            by_run = {run: steps[run.asset, run.run_id, run.attempt] for run in runs}
            # A further report may change nothing but the steps.
            changed = list(dict.fromkeys([*changed, *store_work(by_run, step_assets)]))
        if stored:
            _keep_arrival_order(stored, times[0])
        if arrival.is_live and (dated := [pk for pk, run_id in stored.items() if run_id in dated_failures]):
            _move_after_successes(dated, times[0])
        await_judgement("run", changed)


def _stored(identities: Iterable[Identity]) -> QuerySet[Run]:
    return Run.objects.filter(id__in=matching(Run, _IDENTITY, list(identities))).order_by("id")


def _fold(
    attempts: dict[Identity, RunFacts], identity: Identity, new: RunFacts, combine: Combine
) -> Identity:
    """Adds a report to the attempt that it is about, and returns which that is."""
    asset_id, run_id, attempt = identity
    is_further = is_another_attempt if combine is merge else revises_another_attempt
    while known := attempts.get(identity):
        following = asset_id, run_id, (attempt := attempt + 1)
        if not is_further(known, new, attempts.get(following)):
            break
        identity = following
    attempts[identity] = combine(known, new) if known else new
    return identity


def _store(reported: dict[Identity, list[RunFacts]], combine: Combine) -> tuple[dict[int, str], Placed]:
    """Returns the `run_id` of each row that is new or has changed. Most are new, so that is tried first."""
    changed: dict[int, str] = {}
    placed: Placed = {}
    known: dict[Identity, RunFacts] = {}
    ids: dict[Identity, int] = {}
    while reported:  # a third time only if another request, or retention, came in between
        attempts = dict(known)
        for identity, reports in reported.items():
            for facts in reports:
                placed[identity] = _fold(attempts, identity, facts, combine)
        updated = {ids[each]: each for each in known if attempts[each] != known[each]}
        update_rows(Run, ["id", *RunFacts._fields], [(pk, *attempts[each]) for pk, each in updated.items()])
        # Sorted, so that two requests cannot each wait for a row of the other.
        new = sorted(attempts.keys() - known.keys())
        if not known and len(new) > len(reported):
            # Several attempts under one number: what is stored decides how they are numbered.
            ids, known = _lock_attempts(reported)
            if known:
                continue
        rows = [identity + attempts[identity] for identity in new]
        created = insert_rows(Run, _FIELDS, rows, on_conflict=_IF_KNOWN, returning=["id", *_IDENTITY])
        changed |= {pk: run_id for pk, _, run_id, _ in created}
        changed |= {pk: run_id for pk, (_, run_id, _) in updated.items()}
        if len(created) == len(rows):
            break
        refused = set(new) - {tuple(identity) for _, *identity in created}
        taken = {(asset_id, run_id) for asset_id, run_id, _ in refused}
        reported = {
            (asset_id, run_id, attempt): reports
            for (asset_id, run_id, attempt), reports in reported.items()
            if (asset_id, run_id) in taken
        }
        ids, known = _lock_attempts(reported)
    return changed, placed


def _lock_attempts(identities: Iterable[Identity]) -> tuple[dict[Identity, int], dict[Identity, RunFacts]]:
    """Every stored attempt of these runs: its id, and its facts."""
    runs = list({(asset_id, run_id) for asset_id, run_id, _ in identities})
    stored = Run.objects.filter(id__in=matching(Run, ("asset", "run_id"), runs)).order_by("id")
    ids, known = {}, {}
    for run in stored.select_for_update(no_key=True).values_list("id", *_FIELDS, named=True):
        identity = run.asset, run.run_id, run.attempt
        ids[identity], known[identity] = run.id, RunFacts._make(_facts(run))
    return ids, known
