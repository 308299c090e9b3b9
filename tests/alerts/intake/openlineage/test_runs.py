import random
from datetime import timedelta
from itertools import permutations

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.detection.judging import judge_backlog
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert
from alerts.incidents.causes.models import Follower
from alerts.incidents.causes.regroup import regroup
from alerts.intake.openlineage.models import LineageRun
from alerts.intake.openlineage.store import settle_lineage
from tests.support.builds import broken
from tests.support.lineage import JobRun, airflow_task, dataset, emit, spark_exception

pytestmark = pytest.mark.django_db
CAUSE = 'Database Error in model orders (orders.sql)\n  column "total" does not exist'


@pytest.fixture
def wait(time_machine):
    def wait(**duration):
        time_machine.move_to(timezone.now() + timedelta(**duration))
        settle_lineage()
        judge_backlog()

    return wait


def alerts():
    return list(Alert.objects.order_by("id").values_list("title", "state"))


def test_an_event_without_a_parent_is_a_run_of_its_job():
    job = JobRun("load_orders")
    failure = job.event("FAIL", 9, errorMessage={"message": "boom", "stackTrace": "  at Load.run"})
    emit(failure, job.event("START"), failure, job.event("OTHER", 20))
    run = Run.objects.get()
    assert (run.asset.name, run.asset.source, run.status) == ("load_orders", "prod", "failed")
    assert (run.error, run.ended_at - run.started_at) == ("boom\n  at Load.run", timedelta(seconds=9))
    assert alerts() == [("load_orders failed", "open")]


@pytest.mark.parametrize(("kind", "left"), [("DBT JOB", {"a", "job"}), ("SPARK APPLICATION", set())])
def test_only_dbts_success_may_leave_a_broken_table_out(kind, left):
    def run(number, table, end):
        root = JobRun("job", kind=kind, run_id=f"run {number}")
        part = JobRun(table, root, f"{kind.split()[0]} MODEL")
        error = "Broken" if end == "FAIL" else None
        emit(part.event("START", number, outputs=[dataset(table)]))
        emit(part.event(end, number + 1, error, outputs=[dataset(table)]), root.event(end, number + 2))

    run(10, "a", "FAIL")
    assert broken() == {"a", "job"}
    run(20, "b", "COMPLETE")
    assert broken() == left
    run(30, "a", "COMPLETE")
    assert not broken()


def five_levels(names_root):
    dag = JobRun("daily.v2", kind="AIRFLOW DAG")
    events = [dag.event("START"), dag.event("FAIL", 99, "task_failure")]
    for attempt, cause in ((1, "Database Error\n  timeout"), (2, CAUSE)):
        task = airflow_task(dag, "dbt", attempt, retries=1, names_root=names_root)
        command = JobRun("dbt-run-shop", task, "DBT JOB", names_root=names_root)
        model = JobRun("model.shop.orders", command, "DBT MODEL", names_root=names_root)
        statement = JobRun("model.shop.orders.sql.1", model, "DBT SQL", names_root=names_root)
        errors = ("AirflowException: exit code 1", "Command `dbt build` failed", cause, cause)
        for level, error in zip((task, command, model, statement), errors, strict=True):
            outputs = [dataset("shop.orders")] if level is model else []
            events += [
                level.event("START", attempt * 10, outputs=outputs),
                level.event("FAIL", attempt * 10 + 5, error),
            ]
    return events


@pytest.mark.parametrize("seed", range(12))
def test_a_failure_at_five_levels_is_one_alert_with_its_cause_in_any_order(seed, wait):
    events = five_levels(names_root=seed % 2)
    events += events[:4]
    random.Random(seed).shuffle(events)
    emit(*events, together=seed >= 10)
    wait(hours=13)
    alert, of_table = Alert.objects.order_by("-kind")
    assert alert.title == "daily.v2 failed"
    assert alert.summary == 'model.shop.orders.sql.1: Database Error: column "total" does not exist'
    assert (alert.run.error, alert.run.url) == (alert.summary, "https://example.com/dbt/2")
    assert (of_table.title, of_table.summary) == (
        "shop.orders failed to build",
        'Database Error: column "total" does not exist',
    )
    regroup()
    assert Follower.objects.get(incident=alert.incident).cause == of_table.incident
    assert [workflow.name for workflow in Asset.objects.workflows()] == ["daily.v2"]
    assert Asset.objects.get(name="shop.orders").upstream.get() == alert.asset


@pytest.mark.parametrize("order", list(permutations(range(3))))
@pytest.mark.parametrize("retries", [1, 0], ids=["retries left", "after a clear"])
def test_a_try_that_is_retried_is_no_failure(order, retries, wait):
    dag = JobRun("daily", kind="AIRFLOW DAG")
    events = [
        airflow_task(dag, attempt=1, retries=retries).event("FAIL", 1, "Timeout"),
        airflow_task(dag, attempt=2, retries=retries).event("COMPLETE", 2),
        dag.event("COMPLETE", 3),
    ]
    emit(*(events[n] for n in order))
    wait(hours=13)
    assert (alerts(), Run.objects.get().status) == ([], "successful")


def test_a_long_wait_for_the_next_try_is_no_failure_until_it_never_comes(wait):
    dag = JobRun("daily", kind="AIRFLOW DAG")
    emit(dag.event("START"), airflow_task(dag, retries=3).event("FAIL", 1, "Timeout"))
    wait(hours=2)
    assert alerts() == []
    wait(hours=11)
    assert alerts() == [("daily is running with errors", "open")]


def test_a_task_that_fails_early_with_tries_left_still_explains_its_dag():
    dag = JobRun("daily", kind="AIRFLOW DAG")
    states = {"tasksState": {"load": "failed", "publish": "upstream_failed", "check": "success"}}
    emit(
        airflow_task(dag, retries=3).event("FAIL", 1, "AirflowFailException: no key"),
        dag.event(
            "FAIL", 2, "task_failure", airflowState=states, airflowDagRun={"dagRun": {"run_id": "manual__1"}}
        ),
    )
    run = Run.objects.get()
    assert run.error == "daily.load: AirflowFailException: no key\nIn all, 1 failed and 1 skipped."
    assert run.metadata_id == "manual__1"


def test_a_mapped_task_is_no_retry_of_its_sibling(wait):
    dag = JobRun("daily", kind="AIRFLOW DAG")
    emit(
        airflow_task(dag, map_index=0).event("FAIL", 1, "Bad"),
        airflow_task(dag, map_index=1).event("COMPLETE", 2),
    )
    emit(dag.event("FAIL", 3, "task_failure"))
    assert Run.objects.get().error == "daily.load: Bad"


def test_a_dag_that_succeeds_over_a_failed_task_succeeded_in_part():
    dag = JobRun("daily", kind="AIRFLOW DAG")
    emit(dag.event("COMPLETE", 2, airflowState={"tasksState": {"load": "failed", "clean_up": "success"}}))
    assert list(Alert.objects.values_list("title", "summary")) == [
        ("daily succeeded only in part", "daily.load failed")
    ]


@pytest.mark.parametrize(("kind", "state"), [("AIRFLOW DAG", "resolved"), ("SPARK SQL_JOB", "open")])
def test_only_airflow_can_take_a_failure_back(kind, state):
    job = JobRun("daily", kind=kind)
    emit(job.event("FAIL", 1), job.event("COMPLETE", 2), job.event("FAIL", 1))
    assert alerts() == [("daily failed", state)]


def test_a_triggered_dag_is_a_workflow_of_its_own(wait):
    outer = JobRun("outer", kind="AIRFLOW DAG")
    inner = JobRun("inner", airflow_task(outer, "trigger"), "AIRFLOW DAG")
    task = airflow_task(inner)
    emit(JobRun("query", task).event("FAIL", 1, "Bad"), task.event("FAIL", 2), inner.event("FAIL", 3))
    wait(hours=1)
    assert list(Run.objects.values_list("asset__name", "error")) == [("inner", "query: Bad")]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_spark_action_fails_its_application(order):
    application = JobRun("etl", kind="SPARK APPLICATION")
    first, second = (JobRun("etl.insert", application, "SPARK SQL_JOB", run_id=n) for n in "12")
    events = [
        first.event("FAIL", 1, **spark_exception("org.apache.spark.SparkException", "Job aborted")),
        second.event("COMPLETE", 2),
        application.event("COMPLETE", 3),
    ]
    emit(*(events[n] for n in order), first.event("COMPLETE", 2))
    [(title, state, summary)] = Alert.objects.values_list("title", "state", "summary")
    assert (title, state) == ("etl failed", "open")
    assert summary.startswith("etl.insert: org.apache.spark.SparkException: Job aborted")


def test_a_spark_exception_without_a_message_is_named_by_its_class():
    facet = spark_exception("java.lang.NullPointerException", None)
    emit(JobRun("etl", kind="SPARK RDD_JOB").event("FAIL", **facet))
    assert Run.objects.get().error.startswith("java.lang.NullPointerException\n")


def test_a_failure_whose_root_never_reports_is_told_and_later_recovers(wait):
    root = JobRun("daily")
    emit(JobRun("load", root).event("FAIL", 1, "Bad"))
    wait(minutes=9)
    assert alerts() == []
    wait(minutes=2)
    assert alerts() == [("daily failed", "open")]
    emit(JobRun("load", JobRun("daily", run_id="next")).event("COMPLETE", 5))
    wait(minutes=11)
    assert alerts() == [("daily failed", "resolved")]


def test_a_root_that_ends_long_after_its_part_failed_is_still_one_alert(wait):
    dag = JobRun("daily", kind="AIRFLOW DAG")
    emit(dag.event("START"), airflow_task(dag).event("FAIL", 1, "Bad"))
    wait(minutes=11)
    emit(airflow_task(dag, "other").event("COMPLETE", 2))
    assert alerts() == [("daily is running with errors", "open")]
    emit(dag.event("FAIL", 3))
    assert alerts() == [("daily failed", "open")]


def test_a_skipped_dbt_node_is_no_failure_and_an_aborted_root_is_one():
    command = JobRun("dbt-run-shop", kind="DBT JOB")
    emit(JobRun("model.shop.revenue", command, "DBT MODEL").event("ABORT", 1), command.event("COMPLETE", 2))
    emit(JobRun("other").event("ABORT"))
    assert alerts() == [("other was aborted", "open")]


def test_parents_in_a_circle_or_a_very_long_line_lose_no_failure(wait):
    first, line = JobRun("first"), [JobRun("level 0")]
    for depth in range(1, 80):
        line.append(JobRun(f"level {depth}", line[-1], run_id=str(depth), names_root=False))
    emit(
        JobRun("second", first).event("FAIL"), first.event("START", parent=JobRun("second", first).identity())
    )
    emit(*(run.event("START") for run in line), line[-1].event("FAIL", 1), together=True)
    wait(minutes=11)
    assert Alert.objects.count() == 2


def test_old_trees_are_forgotten_only_after_they_were_heard(wait):
    emit(JobRun("load", JobRun("daily")).event("FAIL", 1))
    wait(days=31)
    assert (Run.objects.get().status, LineageRun.objects.count()) == ("failed", 0)


def test_a_batch_takes_a_fixed_number_of_queries():
    def queries(prefix, count):
        events = []
        for n in range(count):
            dag, table = JobRun(f"{prefix}{n}"), dataset(f"{prefix}{n}", schema={"fields": [{"name": "id"}]})
            events += [airflow_task(dag).event("FAIL", 1, "Bad", inputs=[table]), dag.event("FAIL", 2)]
        with CaptureQueriesContext(connection) as captured:
            emit(*events, together=True)
        return len(captured)

    assert queries("few", 2) == queries("many", 100)


@pytest.mark.parametrize("date_field", ["logical_date", "data_interval_start"])
@pytest.mark.parametrize(("run_type", "partition"), [("backfill", "1950-01-02"), ("scheduled", None)])
def test_an_airflow_backfill_names_its_partition(date_field, run_type, partition):
    dag_run = {"run_id": "any", "run_type": run_type, date_field: "1950-01-02T00:00:00+00:00"}
    emit(JobRun("daily", kind="AIRFLOW DAG").event("FAIL", 2, airflowDagRun={"dagRun": dag_run}))
    assert Run.objects.get().partition == partition
