"""Storing OpenLineage events, in a number of statements that depends only on the depth of their trees."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime

from django.utils import timezone

from alerts.common.environments import PRODUCTION
from alerts.common.fields import arrival_times
from alerts.common.lengths import MAX_RUN_ID
from alerts.facts.catalog.describe import Description, describe_assets
from alerts.facts.catalog.identity import AssetKey, fitted_name
from alerts.facts.catalog.models import AssetType
from alerts.facts.catalog.reporter import NO_TOKEN, Reporter
from alerts.facts.events.reports import EVENT_REPORTS
from alerts.facts.events.reports import EventReportBase as AnyReport
from alerts.facts.events.store import assets_reported_on, store_events
from alerts.facts.uptime.lateness import Arrival
from alerts.facts.workflows.facts import revise
from alerts.facts.workflows.store import store_runs
from alerts.intake.openlineage.accumulate import accumulate, is_dag
from alerts.intake.openlineage.dataset_spec import Dataset
from alerts.intake.openlineage.datasets import (
    Report,
    dataset_key,
    datasets_of,
    details_of,
    measurements,
    snapshot,
    written_by,
)
from alerts.intake.openlineage.forest import Forest
from alerts.intake.openlineage.links import links
from alerts.intake.openlineage.models import LineageRun
from alerts.intake.openlineage.outcome import KEEP, WAIT_FOR_ROOT, outcomes
from alerts.intake.openlineage.spec import LineageEvent, LineageJob, Parent, RunId, RunOfEvent
from deliveries.db.locks import catalog_lock

ROOTS_AT_ONCE = 1_000


def store_lineage(events: Sequence[LineageEvent], reporter: Reporter = NO_TOKEN) -> None:
    if reporter.is_limited:
        for event in events:
            _keep_to_limits(event, reporter)
    for event in events:
        if event.environment != PRODUCTION:
            _keep_apart(event)
    timed = [(e, e.event_time or now) for e, now in zip(events, arrival_times(len(events)), strict=True)]
    with catalog_lock():
        forest = Forest(timezone.now())
        named = {run.run_id for event in events for run in _runs_named(event)}
        known = forest.take(LineageRun.objects.filter(run_id__among=named))
        # Before as well as after, since an event can move a run to another workflow's tree.
        reporter.ensure_may_report(_workflow_of(forest.root_of(run)) for run in known)
        for event, at in timed:
            if event.run and event.job:
                run = _placed(forest, event, event.run, event.job)
                run.token = reporter.token or None
                accumulate(run, event, event.run.facets, at)
        news = forest.changed()
        forest.find_roots()
        roots = {forest.root_of(run) for run in news}
        reporter.ensure_may_report(map(_workflow_of, roots))
        for run in (*news, *roots):
            run.changed_at, run.token = forest.now, run.token or reporter.token or None
        for root in roots:
            root.due_at = min(filter(None, (root.due_at, forest.now + WAIT_FOR_ROOT)))

        descriptions: list[Description] = []
        reports = []
        for event, at in timed:
            own = forest.runs[event.run.run_id] if event.run else None
            descriptions += _descriptions(event, own, min(at, forest.now))
            reports += _reports(event, own, own and forest.root_of(own), at)
        forest.save()
        describe_assets([d._replace(reporter=reporter) for d in descriptions if reporter.may_report(d.asset)])
        store_events(_within_limits(EVENT_REPORTS.validate_python(reports), reporter), reporter)
        _report(forest, [root for root in roots if root.heard])


def settle_lineage() -> None:
    """Report the runs whose root has not ended in time, from what their steps did. Delete old trees."""
    due = LineageRun.objects.filter(due_at__lte=timezone.now())
    while due.exists():
        with catalog_lock():
            forest = Forest(timezone.now())
            roots = forest.take(due[:ROOTS_AT_ONCE])
            # By `due_at` and not the clock, so that after a long outage a root is reported before it goes.
            old = {root.run_id for root in roots if root.due_at and root.due_at >= root.changed_at + KEEP}
            LineageRun.objects.filter(root__among=old).delete()
            _report(forest, [root for root in roots if root.run_id not in old], waited=True)


def _report(forest: Forest, roots: Collection[LineageRun], *, waited: bool = False) -> None:
    if not roots:
        return
    descriptions: list[Description] = []
    for run in forest.take(LineageRun.objects.filter(root__among={r.run_id for r in roots}, unlinked=True)):
        root, at = forest.root_of(run), min(run.ended_at or run.started_at or forest.now, forest.now)
        linked = links(_workflow_of(root), run.job, at, run.inputs, run.outputs)
        descriptions += [description._replace(reporter=_reporter_of(run)) for description in linked]
        run.unlinked = False
    describe_assets(descriptions)
    # A root that fell due while no worker ran is late, and must not be taken for history.
    due_at = min((root.due_at for root in roots if root.due_at), default=None) if waited else None
    if reports := outcomes(forest, roots, waited=waited):
        of_root = {root.run_id: _reporter_of(root) for root in roots}
        reporters = [of_root.get(report.run_id, NO_TOKEN) for report in reports]
        store_runs(reports, revise, arrival=Arrival(unread_since=due_at), reporters=reporters)
    forest.save()


def _workflow_of(root: LineageRun) -> AssetKey:
    return AssetKey(root.job, root.namespace, AssetType.PIPELINE, root.environment)


def _reporter_of(run: LineageRun) -> Reporter:
    return Reporter(run.token or "")


def _keep_to_limits(event: LineageEvent, reporter: Reporter) -> None:
    """A job cannot choose which datasets it names, so those outside the limits must not cost it its run."""
    source = event.source

    def key(dataset: Dataset) -> AssetKey:
        kind, name = dataset_key(dataset)
        return AssetKey(name, source, kind)

    event.outputs = [dataset for dataset in event.outputs if reporter.may_report(key(dataset))]
    if event.job and not event.run:
        reporter.ensure_may_report([AssetKey(event.job.name, source, AssetType.PIPELINE)])
    elif event.dataset and not event.job:
        reporter.ensure_may_report([key(event.dataset)])


def _within_limits(reports: Sequence[AnyReport], reporter: Reporter) -> Sequence[AnyReport]:
    if not reporter.is_limited:
        return reports
    return [report for report in reports if all(map(reporter.may_report, assets_reported_on(report)))]


def _parent(run: RunOfEvent) -> Parent | None:
    return run.facets.parent or run.facets.parent_run


def _runs_named(event: LineageEvent) -> Iterator[RunId]:
    if event.run:
        yield event.run
        if parent := _parent(event.run):
            yield from (named.run for named in (parent, parent.root) if named)


def _keep_apart(event: LineageEvent) -> None:
    """Airflow derives a run's id from its DAG and its date, so a staging copy's ids may be production's."""
    for run in _runs_named(event):
        run.run_id = fitted_name(f"{event.environment}:{run.run_id}", MAX_RUN_ID)


def _placed(forest: Forest, event: LineageEvent, given: RunOfEvent, job: LineageJob) -> LineageRun:
    run = forest.named(given.run_id, job, event.environment)
    if not run.heard:
        run.heard, run.namespace, run.job = True, job.namespace, job.name
    if is_dag(event, given.facets):  # a DAG that another one started is a workflow all the same
        run.is_dag, run.parent = True, ""
    if (named := _parent(given)) and not run.is_dag:
        parent = forest.named(named.run.run_id, named.job, event.environment)
        if event.integration == "airflow" and event.job_type == "TASK" and not parent.heard:
            parent.is_dag, parent.parent = True, ""
        if named.root and not (parent.heard or parent.is_dag or parent.parent):
            forest.attach(parent, forest.named(named.root.run.run_id, named.root.job, event.environment))
        forest.attach(run, parent)
    return run


def _descriptions(event: LineageEvent, run: LineageRun | None, at: datetime) -> Iterator[Description]:
    source = event.source
    for dataset in datasets_of(event):
        if details := details_of(dataset.facets):
            kind, name = dataset_key(dataset)
            asset = AssetKey(name, source, kind, event.environment)
            yield Description(asset, f"{source} {event.integration}", at, details)
    if event.job and not (run and run.parent):
        workflow = AssetKey(event.job.name, source, AssetType.PIPELINE, event.environment)
        if details := details_of(event.job.facets):
            yield Description(workflow, source, at, details)
        if not run:
            inputs, outputs = ([dataset_key(d) for d in side] for side in (event.inputs, event.outputs))
            yield from links(workflow, event.job.name, at, inputs, outputs)


def _reports(
    event: LineageEvent, run: LineageRun | None, root: LineageRun | None, at: datetime
) -> list[Report]:
    shared = {"at": at, "source": event.source, "environment": event.environment}
    sides = [(event.inputs, True), (written_by(event), False), (filter(None, [event.dataset]), False)]
    schemas = (snapshot(event, dataset, is_input) for datasets, is_input in sides for dataset in datasets)
    reports = [shared | schema for schema in schemas if schema]
    if root:
        shared |= {"source": root.namespace, "workflow": root.job, "run_id": root.run_id}
    measured = dict(run.measured) if run else {}
    for facet, results in measurements(event):
        digest = hashlib.sha256(repr(results).encode()).hexdigest()[:16]
        if measured.get(facet) != digest:
            measured[facet] = digest
            reports += [shared | result for result in results]
    if run:
        run.measured = measured
    return reports
