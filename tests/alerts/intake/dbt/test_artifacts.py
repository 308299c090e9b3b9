"""On the artifacts of a real dbt, as it wrote them and with the changes that other versions bring."""

import json
import shutil

import pytest

from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert
from alerts.intake.dbt.artifacts import BrokenArtifactError
from alerts.intake.dbt.invocation import read_target
from tests.support.dbt import copy_artifacts, edit, report_dbt

pytestmark = pytest.mark.django_db
LATER = "2099-01-01T00:00:00Z"


@pytest.fixture
def target(dbt_target, tmp_path):
    return copy_artifacts(dbt_target, tmp_path)


def rerun(target, *results, which="build", **arguments):
    def change(document):
        document["metadata"] |= {"invocation_id": f"again {results}"[:200], "generated_at": LATER}
        document["args"] = {"which": which, **arguments}
        document["results"] = [{"unique_id": node, "status": status} for node, status in results]

    edit(target / "run_results.json", change)


def results():
    events = Event.objects.filter(type="test_result").order_by("at")
    return {
        e.asset.name.removeprefix("warehouse."): (e.status, e.data["severity"], e.data.get("affected_rows"))
        for e in events
    }


def upstream(name):
    return sorted(Asset.objects.get(name=name).upstream.values_list("name", flat=True))


def test_an_invocation_is_one_run_that_names_what_failed(target):
    report_dbt(target)
    report_dbt(target)
    run = Run.objects.get(asset__name="shop")
    assert run.error.startswith(
        'model payments: Runtime Error: Binder Error: Referenced column "no_such_column"'
    )
    assert "\ntest not_null_orders_id: Got 2 results" in run.error
    assert run.error.endswith("In all, 4 failed and 2 skipped.")
    assert "no_such_column" in run.alerts.get(kind="run_failed").summary
    assert set(run.steps.values_list("status", "asset__name")) == {
        ("failed", "warehouse.main.payments"),
        ("failed", "warehouse.main.orders.not_null_orders_id"),
        ("failed", "warehouse.main.orders.unique_orders_id"),
        ("failed", "warehouse.main.orders.accepted_values_orders_status__paid"),
        ("skipped", "warehouse.main.revenue"),
        ("skipped", "warehouse.main.revenue.not_null_revenue_payments"),
    }


def test_tests_and_freshness_are_results_and_a_skipped_test_is_none(target):
    report_dbt(target)
    report_dbt(target)
    assert Event.objects.filter(type="test_result").count() == 7
    assert results() == {
        "main.orders.not_null_orders_id": ("failed", "critical", 2),
        "main.orders.unique_orders_id": ("failed", "critical", 1),
        "main.orders.accepted_values_orders_status__paid": ("failed", "critical", 1),
        "main.orders.not_null_orders_customer_id": ("success", "critical", None),
        "main.customers.not_null_customers_email": ("failed", "warning", 1),
        "raw.orders.freshness": ("failed", "critical", None),
        "raw.customers.freshness": ("success", "critical", None),
    }
    suite = Event.objects.get(type="suite_run")
    assert (suite.status, suite.data["passed"], suite.data["failed"]) == ("failed", 2, 3)
    assert (
        "raw.orders: Stale: last loaded at 2020-01-01"
        in Alert.objects.get(asset__name="shop.freshness").summary
    )


def test_the_manifest_gives_owners_and_lineage_through_ephemeral_models(target):
    report_dbt(target)
    orders = Asset.objects.get(name="warehouse.main.orders")
    assert (orders.owners, orders.tags, orders.domain) == (["ana@example.com"], ["gold"], "sales")
    assert Asset.objects.get(name="warehouse.main.payments").owners == ["finance@example.com"]
    assert upstream("warehouse.main.payments") == ["warehouse.main.customers"]
    assert upstream("warehouse.main.orders") == ["warehouse.raw.orders"]
    workflow = Asset.objects.get(name="shop", type="pipeline")
    assert {table.name for table in workflow.upstream.all()} == {
        "warehouse.raw.orders",
        "warehouse.raw.customers",
    }


def test_a_column_gone_from_the_catalog_is_drift(target):
    report_dbt(target)

    def drop(catalog):
        catalog["metadata"]["generated_at"] = LATER
        orders = catalog["nodes"]["model.shop.orders"]
        del orders["columns"]["status"]
        orders["stats"]["row_count"] = {"value": 4.0}

    edit(target / "catalog.json", drop)
    report_dbt(target)
    assert Alert.objects.get(kind="schema_drift").summary == "Deleted: status (VARCHAR)."
    assert Event.objects.get(type="table_metrics").data["row_count"] == 4


@pytest.mark.parametrize("which", ["generate", "compile"])
def test_results_of_a_command_that_runs_nothing_recover_nothing(target, which):
    report_dbt(target, "nightly")
    rerun(target, ("model.shop.payments", "success"), which=which)
    assert "runs nothing" in report_dbt(target, "nightly").remarks[0]
    assert Alert.objects.get(asset__name="nightly").state == "open"


@pytest.mark.parametrize(
    ("arguments", "workflow"),
    [
        ({"which": "retry"}, "shop"),
        ({"which": "seed"}, "shop.seed"),
        ({"select": ["orders"], "exclude": ["x"]}, "shop (orders -x)"),
    ],
)
def test_a_success_of_other_nodes_recovers_nothing_under_any_name(target, arguments, workflow):
    report_dbt(target)
    before = results()
    rerun(target, ("model.shop.orders", "success"), **arguments)
    assert report_dbt(target).workflow == workflow
    assert Alert.objects.get(asset__name="shop").state == "open"
    assert results() == before


@pytest.mark.parametrize(
    ("node", "status", "expected"),
    [
        ("model.shop.orders", "partial success", "partial_success"),
        ("model.shop.orders", "Error", "failed"),
        ("model.shop.orders", "skipped", "failed"),
        ("model.shop.orders", "no-op", "successful"),
        ("model.shop.orders", "a status of the future", "successful"),
        ("exposure.shop.board_report", "skipped", "successful"),
        ("test.shop.unknown.1f", "warn", "successful"),
        ("operation.shop.hook-0", "error", "failed"),
    ],
)
def test_the_run_ends_as_dbt_would_say(target, node, status, expected):
    rerun(target, (node, status))
    report_dbt(target)
    assert Run.objects.get(asset__name="shop").status == expected


def test_freshness_in_every_spelling(target):
    def change(document):
        fresh, stale = sorted(document["results"], key=lambda result: result["unique_id"])
        stale |= {"status": "Warn", "max_loaded_at": "0001-01-01T00:00:00+00:00"}
        document["results"] = [
            stale,
            {"unique_id": fresh["unique_id"], "status": "runtime error", "error": "gone"},
        ]

    edit(target / "sources.json", change)
    report_dbt(target)
    assert results()["raw.orders.freshness"] == ("failed", "warning", None)
    assert results()["raw.customers.freshness"] == ("aborted", "critical", None)
    assert Run.objects.get(asset__name="shop.freshness").error == "source warehouse.raw.customers: gone"


def test_free_metadata_and_long_names_do_not_lose_the_run(target):
    def change(manifest):
        manifest["groups"]["group.shop.finance"]["owner"]["email"] = ["a@example.com", "b@example.com"]
        for node in manifest["nodes"].values():
            node["name"] += "_x" * 400
            node["config"]["meta"] = {
                "owner": [{"name": "Sales"}, 7, None, " "],
                "domain": ["\ud800"],
                "n": float("nan"),
            }

    edit(target / "manifest.json", change)
    report_dbt(target)
    assert Asset.objects.get(name="warehouse.main.payments").owners == [
        "Sales",
        "7",
        "a@example.com",
        "b@example.com",
    ]
    assert Run.objects.get(asset__name="shop").status == "failed"


def test_results_are_reported_without_a_manifest(target):
    (target / "manifest.json").unlink()
    report_dbt(target, "nightly")
    assert Run.objects.get(asset__name="nightly").steps.filter(asset__name="warehouse.main.payments").exists()


def test_a_broken_artifact_is_named_by_file_and_line(target):
    path = target / "run_results.json"
    edit(path, lambda document: document["results"][1].pop("status"))
    node = json.loads(path.read_text())["results"][1]["unique_id"]
    line = next(n for n, text in enumerate(path.read_text().splitlines(), 1) if f'"{node}"' in text)
    with pytest.raises(
        BrokenArtifactError, match=rf"run_results.json, line {line}: {node}: 'status' is missing"
    ):
        read_target(target)
    path.write_text("\n".join(path.read_text().splitlines()[:3]))
    with pytest.raises(BrokenArtifactError, match=r"run_results.json, line 3, column \d+"):
        read_target(target)
    shutil.copy(target / "sources.json", path)
    with pytest.raises(BrokenArtifactError, match=r"run_results\.json is another kind of file"):
        read_target(target)


def test_a_column_with_a_blank_name_does_not_cost_the_report(target):
    def add_column(catalog):
        catalog["nodes"]["model.shop.orders"]["columns"][" "] = {"name": " ", "type": "INTEGER"}

    edit(target / "catalog.json", add_column)
    report_dbt(target, "nightly")
    assert Alert.objects.filter(asset__name="nightly").exists()
