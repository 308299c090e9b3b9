import pytest

from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert
from tests.support.lineage import JobRun, airflow_task, dataset, emit

pytestmark = pytest.mark.django_db


def upstream(name):
    return sorted(Asset.objects.get(name=name).upstream.values_list("name", flat=True))


def orders(*columns, **options):
    return dataset("shop.orders", schema={"fields": [{"name": c, "type": "int"} for c in columns]}, **options)


def drift():
    return list(Alert.objects.filter(kind="schema_drift").values_list("summary", flat=True))


def test_lineage_reaches_from_workflow_to_workflow():
    load, publish = JobRun("load", kind="AIRFLOW DAG"), JobRun("publish")
    task = airflow_task(load)
    emit(
        task.event("START", inputs=[dataset("clicks", "kafka://broker:9092")]),
        task.event(
            "COMPLETE", 1, inputs=[dataset("/raw/orders", "s3://lake")], outputs=[dataset("shop.orders")]
        ),
        load.event("COMPLETE", 2),
        publish.event(
            "START",
            inputs=[
                dataset(
                    "/x", "s3://lake", symlinks={"identifiers": [{"name": "shop.orders", "type": "TABLE"}]}
                )
            ],
        ),
    )
    assert upstream("publish") == ["shop.orders"]
    assert upstream("shop.orders") == ["clicks", "load", "s3://lake/raw/orders"]
    assert {asset.type for asset in Asset.objects.get(name="load").upstream.all()} == {"topic", "container"}


def test_job_and_dataset_events_describe_without_a_run():
    owners = {"ownership": {"owners": [{"name": "user:Ana@example.com"}, {"name": "airflow"}, {}]}}
    tags = {
        "tags": [
            {"key": "gold", "value": "gold"},
            {"key": "tier", "value": 1},
            {"key": "pii", "field": "email"},
        ]
    }
    job = JobRun("load").event("OTHER", job_facets=owners, outputs=[dataset("shop.orders")])
    del job["run"]
    emit(job, {"dataset": dataset("shop.orders", tags=tags, **owners)})
    table = Asset.objects.get(name="shop.orders")
    assert (table.owners, table.tags) == (["ana@example.com"], ["gold", "tier:1"])
    assert table.upstream.get().owners == ["ana@example.com"]
    assert not Run.objects.exists()


def test_a_missing_schema_or_another_view_of_it_is_no_drift():
    emit(
        JobRun("load").event("COMPLETE", 1, outputs=[orders("id", "total")]),
        JobRun("load").event("COMPLETE", 2, outputs=[dataset("shop.orders"), orders()]),
        JobRun("load").event("FAIL", 3, outputs=[orders("never_written")]),
        JobRun("load").event("COMPLETE", 4, outputs=[orders("id", namespace="postgres://staging")]),
        JobRun("other", kind="SPARK").event("COMPLETE", 5, outputs=[orders("ID")]),
        JobRun("reads id").event("COMPLETE", 6, inputs=[orders("id")]),
        JobRun("reads total").event("COMPLETE", 7, inputs=[orders("total")]),
    )
    assert drift() == []
    upgraded = JobRun("load").event("COMPLETE", 60, outputs=[orders("id")])
    emit(upgraded | {"producer": upgraded["producer"].replace("1.56.0", "1.57.1")})
    assert drift() == ["Deleted: total (int)."]


def test_nested_fields_are_columns_and_documented_ones_are_no_schema():
    nested = {"fields": [{"name": "address", "type": "struct", "fields": [{"name": "zip", "type": "text"}]}]}
    documented = dataset("shop.revenue", schema={"fields": [{"name": "id"}]})
    emit(
        JobRun("model", kind="DBT MODEL").event("COMPLETE", outputs=[dataset("t", schema=nested), documented])
    )
    assert [column["name"] for column in Event.objects.get().data["columns"]] == ["address", "address.zip"]


def test_assertions_count_once_and_a_skipped_dbt_test_is_no_result():
    assertions = [
        {
            "assertion": "not_null",
            "name": "not_null_orders_id",
            "column": "id",
            "success": False,
            "actual": "2",
        },
        {"assertion": "unique", "column": "id", "success": False, "severity": "warn", "actual": "1"},
        {"assertion": "not_null", "column": "total", "success": True, "actual": "0"},
        {"assertion": "skipped", "success": False},
    ]
    table = dataset("shop.orders", dataQualityAssertions={"assertions": assertions})
    table["inputFacets"] = table["facets"]
    command = JobRun("dbt-run-shop", kind="DBT JOB")
    tests = JobRun("orders.test", command, "DBT TEST")
    emit(
        tests.event("RUNNING", 1, inputs=[table]),
        tests.event("FAIL", 2, inputs=[table]),
        command.event("FAIL", 3),
    )
    emit(
        JobRun("aborted", command, "DBT TEST").event(
            "ABORT", 2, inputs=[dataset("t", dataQualityAssertions={"assertions": assertions[:1]})]
        )
    )
    assert sorted(
        (e.asset.name, e.status, e.data["severity"], e.data.get("affected_rows")) for e in Event.objects.all()
    ) == [
        ("shop.orders.id.unique", "failed", "warning", 1),
        ("shop.orders.not_null_orders_id", "failed", "critical", 2),
        ("shop.orders.total.not_null", "success", "critical", None),
    ]
    assert Run.objects.get().error.startswith("orders.test: Failed checks: not_null_orders_id, unique\n")


def test_tests_without_a_dataset_are_results_too():
    tests = {"tests": [{"name": "totals", "status": "fail"}, {"name": "later", "status": "skip"}]}
    emit(JobRun("audit").event("COMPLETE", test=tests))
    assert list(Event.objects.values_list("asset__name", "status")) == [("audit.totals", "failed")]


def test_rows_written_are_not_the_size_of_the_table():
    read = dataset(
        "a", dataQualityMetrics={"rowCount": 90, "columnMetrics": {"id": {"nullCount": 2, "max": 7}}}
    )
    written = dataset("b") | {"outputFacets": {"outputStatistics": {"rowCount": 5, "size": -1}}}
    emit(JobRun("load").event("COMPLETE", inputs=[read], outputs=[written]))
    assert [(e.data.get("row_count"), e.data["metrics"]) for e in Event.objects.order_by("asset__name")] == [
        (90, {"id.null_count": 2}),
        (None, {"rows_written": 5}),
    ]


@pytest.mark.parametrize(("name", "namespace"), [("cafe\u0301", "prod"), ("load", "")])
def test_owners_and_links_reach_the_workflow_that_has_the_run_however_it_is_spelled(name, namespace):
    owners = {"ownership": {"owners": [{"name": "ana@example.com"}]}}
    event = JobRun(name).event("FAIL", inputs=[dataset("shop.orders")], job_facets=owners)
    event["job"]["namespace"] = namespace
    emit(event)
    workflow = Alert.objects.get().asset
    assert (workflow.owners, upstream(workflow.name)) == (["ana@example.com"], ["shop.orders"])
