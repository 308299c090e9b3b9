"""Adding one event to what is known of its run. The outcome is the same in any order."""

from datetime import datetime
from textwrap import indent

from alerts.common.fields import MAX_ERROR
from alerts.facts.catalog.reports import MAX_UPSTREAM
from alerts.facts.workflows.models import RunStatus
from alerts.intake.backfills import airflow_partition
from alerts.intake.dbt.messages import tidy_message
from alerts.intake.openlineage.datasets import dataset_key, did_not_run, written_by
from alerts.intake.openlineage.models import LineageRun
from alerts.intake.openlineage.spec import LineageEvent, RunFacets
from channels.text import cut_error

_ENDS = {"COMPLETE": RunStatus.SUCCESSFUL, "ABORT": RunStatus.ABORTED, "FAIL": RunStatus.FAILED}
_GRAVITY = [
    "",
    RunStatus.RUNNING,
    RunStatus.SUCCESSFUL,
    RunStatus.SKIPPED,
    RunStatus.ABORTED,
    RunStatus.FAILED,
]
_TASK_STATES = {"failed": RunStatus.FAILED, "upstream_failed": RunStatus.SKIPPED}


def is_dag(event: LineageEvent, facets: RunFacets) -> bool:
    return event.job_type == "DAG" or bool(facets.airflow_dag_run and not facets.airflow)


def accumulate(run: LineageRun, event: LineageEvent, facets: RunFacets, at: datetime) -> None:
    run.integration = event.integration or run.integration
    if event.event_type in ("START", "RUNNING"):
        run.started_at = min(at, run.started_at or at)
        run.status = run.status or RunStatus.RUNNING
    elif event.event_type in _ENDS:
        _end(run, event, facets, at)
    if error := _error(event, facets):
        run.error = max(run.error, error, key=lambda text: (len(text), text))
    _from_airflow(run, facets)
    for field, datasets in (("inputs", event.inputs), ("outputs", written_by(event))):
        known = {tuple(key) for key in getattr(run, field)}
        if new := {dataset_key(dataset) for dataset in datasets} - known:
            setattr(run, field, [list(key) for key in sorted(known | new)[:MAX_UPSTREAM]])
            run.unlinked = True


def _end(run: LineageRun, event: LineageEvent, facets: RunFacets, at: datetime) -> None:
    status = _ENDS[event.event_type or ""]
    if run.integration == "dbt" and event.job_type != "JOB" and run.parent and _was_skipped(event):
        status = RunStatus.SKIPPED
    gravity, known_gravity, known_at = _GRAVITY.index(status), _GRAVITY.index(run.status), run.ended_at or at
    if run.integration == "airflow":  # it sends COMPLETE after FAIL only when a person marks a success
        wins = (at, gravity) > (known_at, known_gravity)
    else:  # Spark may send COMPLETE after FAIL, so the gravest end wins
        wins = (gravity, at) > (known_gravity, known_at)
    if wins:
        run.status, run.ended_at = status, at
        states = facets.airflow_state.tasks_state if facets.airflow_state else {}
        run.task_states = {
            task: _TASK_STATES[state] for task, state in states.items() if state in _TASK_STATES
        }


def _was_skipped(event: LineageEvent) -> bool:
    assertions = [a for d in event.inputs if (f := d.facets.data_quality_assertions) for a in f.assertions]
    return event.event_type == "ABORT" or (
        bool(assertions) and all(did_not_run(a, event) for a in assertions)
    )


def _error(event: LineageEvent, facets: RunFacets) -> str:
    if given := facets.error_message or facets.spark_exception:
        if event.integration == "dbt":  # its stack is dbt's own, and says nothing of the model
            return tidy_message(given.message)
        if given.message in given.stack_trace:
            return given.stack_trace
        return cut_error(f"{given.message}\n{indent(given.stack_trace, '  ')}".strip(), MAX_ERROR)
    failed = [
        assertion.name or assertion.assertion
        for dataset in (event.inputs if event.event_type == "FAIL" else ())
        if (facet := dataset.facets.data_quality_assertions)
        for assertion in facet.assertions
        if not assertion.success and not did_not_run(assertion, event)
    ]
    return cut_error(f"Failed checks: {', '.join(failed)}", MAX_ERROR) if failed else ""


def _from_airflow(run: LineageRun, facets: RunFacets) -> None:
    if not (airflow := facets.airflow or facets.airflow_dag_run):
        return
    if dag_run := airflow.dag_run:
        run.metadata_id = dag_run.run_id
        day = dag_run.logical_date or dag_run.data_interval_start
        run.partition = max(run.partition, airflow_partition(dag_run.run_type, dag_run.partition_key, day))
    if instance := airflow.task_instance:
        run.url = instance.log_url or run.url
        run.map_index = -1 if instance.map_index is None else instance.map_index
        # Airflow sends FAIL for a try that it will repeat, and no field says so.
        if instance.try_number and airflow.task and airflow.task.retries:
            run.has_tries_left = instance.try_number <= airflow.task.retries
