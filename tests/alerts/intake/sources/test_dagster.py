from datetime import timedelta

import pytest

from alerts.detection.expectations.models import Expectation
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Step
from alerts.intake.sources import store
from tests.support.builds import broken
from tests.support.dagster import Dagster, event, failure, found, key
from tests.support.factories import deliver
from tests.support.rules import make_hook, make_rule, make_team, titles
from tests.support.sources import alerts, last_error, make_source, poll_now, runs

pytestmark = pytest.mark.django_db


@pytest.fixture
def dagster():
    with Dagster() as server:
        make_source("dagster", url=server.url("graphql"), token="user:secret")
        yield server


def test_a_failure_carries_what_the_step_raised(dagster):
    dagster.run("1", "FAILURE")
    poll_now()
    assert alerts("title", "summary") == [("load failed", "KeyError: 'id'")]
    assert runs("url") == [dagster.url("runs/1")]
    assert dagster.requests[0].headers["Dagster-Cloud-Api-Token"] == "user:secret"


def test_a_failure_outside_any_step_carries_the_runs_message(dagster):
    dagster.events = [[event("RunFailureEvent", message="The run worker was killed", error=None)]]
    dagster.run("1", "FAILURE")
    poll_now()
    assert alerts("summary") == ["The run worker was killed"]


def test_every_page_is_read_and_canceled_has_one_l(dagster):
    statuses = ["QUEUED", "STARTED", "CANCELING", "SUCCESS", "CANCELED"]
    for status in statuses:
        dagster.run(status, status)
    poll_now()
    stored = dict(runs("run_id", "status"))
    assert [stored[status] for status in statuses] == [
        "pending",
        "running",
        "running",
        "successful",
        "aborted",
    ]


def test_only_the_last_try_alerts(dagster):
    dagster.run("1", "FAILURE", tags={"dagster/will_retry": "true"})
    poll_now()
    assert alerts() == []
    dagster.run("2", "FAILURE", tags={"dagster/will_retry": "false"}, rootRunId="1")
    poll_now()
    assert alerts("run__run_id", "run__metadata_id") == [("2", "1")]


def test_a_retry_that_could_not_be_started_makes_the_failure_final(dagster):
    for will_retry in ("true", "false"):
        dagster.run("1", "FAILURE", tags={"dagster/will_retry": will_retry})
        poll_now()
    assert alerts() == [("load failed", "open")]


def test_a_failure_that_is_not_yet_tagged_waits_for_the_next_poll(dagster, clock):
    dagster.run("1", "FAILURE", seconds_ago=0)
    poll_now()
    assert alerts() == []
    clock.shift(timedelta(minutes=1))
    poll_now()
    assert alerts() == [("load failed", "open")]


def test_assets_outside_a_job_do_not_resolve_each_other(dagster):
    dagster.run("1", "FAILURE", job="__ASSET_JOB", assetSelection=[{"path": ["shop", "orders"]}])
    dagster.run("2", "SUCCESS", seconds_ago=5, job="__ASSET_JOB", assetSelection=[{"path": ["users"]}])
    poll_now()
    assert alerts() == [("shop/orders failed", "open")]


@pytest.mark.parametrize(
    "body",
    [found("PythonError", message="no storage"), {"data": None, "errors": [{"message": "no storage"}]}],
)
def test_an_error_with_the_status_200_is_no_empty_list(dagster, body):
    dagster.answer("/graphql", body=body)
    poll_now()
    assert last_error() == "Dagster answered with an error: no storage"


def test_a_scheduled_partition_stays_failed_until_it_is_materialised(dagster):
    daily = {"dagster/schedule_name": "daily"}
    dagster.run("1", "FAILURE", 90, tags=daily | {"dagster/partition": "2027-01-02"})
    dagster.run("2", "SUCCESS", 60, tags=daily | {"dagster/partition": "2027-01-03"})
    poll_now()
    assert alerts("run__partition", "state") == [("2027-01-02", "open")]
    dagster.run("3", "SUCCESS", 30, tags={"dagster/partition": "2027-01-02", "dagster/backfill": "abc"})
    poll_now()
    assert alerts("state") == ["resolved"]


@pytest.mark.parametrize(("last", "partition"), [("a", "a"), ("c", "a...c")])
def test_a_range_in_one_run_is_one_partition(dagster, last, partition):
    tags = {"dagster/asset_partition_range_start": "a", "dagster/asset_partition_range_end": last}
    dagster.run("1", "FAILURE", tags=tags)
    poll_now()
    assert runs("partition") == [partition]


def test_a_failed_step_names_its_assets_and_not_those_that_it_built_or_never_tried(dagster):
    plan = {"shop/users": "dbt", "shop/orders": "dbt", "shop/revenue": "dbt", "report": "report"}
    dagster.asset("shop/orders", reads=["shop/users", "shop/orders"])
    dagster.asset("shop/revenue", reads=["shop/orders"])
    dagster.events = [
        [
            event("AssetMaterializationPlannedEvent", stepKey=s, assetKey=key(name))
            for name, s in plan.items()
        ],
        [
            event("MaterializationEvent", stepKey="dbt", assetKey=key("shop/users")),
            failure("dbt"),
            failure("mail"),
        ],
    ]
    dagster.run("1", "FAILURE")
    poll_now()
    poll_now()
    assert set(Step.objects.exclude(status="successful").values_list("name", "status", "asset__name")) == {
        ("shop.orders", "failed", "shop.orders"),
        ("shop.revenue", "skipped", "shop.revenue"),
        ("report", "skipped", "report"),
        ("mail", "failed", None),
    }
    assert Step.objects.get(name="shop.orders").error.endswith("KeyError: 'id'")


def test_a_failed_asset_is_told_to_its_owner_and_recovers_when_any_job_builds_it(dagster, http_receiver):
    make_team("finance", channel=make_hook(http_receiver))
    make_rule("Owners", ["table"], [{"internal": "owners"}], triggers=[{"build_status": ["failed"]}])
    dagster.asset("shop/orders", owners=[{"team": "finance"}])
    dagster.asset("shop/revenue", reads=["shop/orders"])
    planned = [
        event("AssetMaterializationPlannedEvent", stepKey=name, assetKey=key(f"shop/{name}"))
        for name in ("orders", "revenue")
    ]
    dagster.events = [[*planned, failure("orders")]]
    dagster.run("1", "FAILURE", 90)
    poll_now()
    deliver()
    assert titles(http_receiver) == [["shop.orders failed to build"]]
    assert "KeyError: 'id'\nSkipped because of it: shop.revenue." in alerts("summary")

    dagster.run("2", "SUCCESS", 60, built=["shop/users"])
    poll_now()
    assert broken() == {"load", "shop.orders"}
    dagster.run("3", "SUCCESS", 30, job="repair", built=["shop/orders"])
    poll_now()
    assert not broken()


def test_a_success_names_the_assets_that_it_built_once(dagster, monkeypatch):
    stored, store_runs = [], store.store_runs
    monkeypatch.setattr(
        store, "store_runs", lambda reports, **k: (stored.extend(reports), store_runs(reports, **k))
    )
    dagster.run("1", "SUCCESS", built=["shop/orders"])
    for _ in range(3):
        poll_now()
    steps = [(step.asset.name, step.status) for report in stored for step in report.steps or ()]
    assert (len(stored), steps) == (3, [("shop.orders", "successful")])


@pytest.mark.parametrize("has_job_owners", [True, False])
def test_jobs_and_assets_bring_their_owners_and_dependencies(dagster, has_job_owners):
    dagster.has_job_owners = has_job_owners
    finance, ana = {"team": "finance"}, {"email": "ana@example.com"}
    tags = [{"key": "dagster/max_retries", "value": "1"}, {"key": "tier", "value": "1"}]
    dagster.job("ingest", tags=tags, description="Copies orders")
    for name in ("marts", "everything", "__ASSET_JOB"):
        dagster.job(name)
    dagster.asset("raw/orders", jobs=["ingest", "everything"], owners=[ana])
    dagster.asset("revenue", reads=["raw/orders"], jobs=["marts", "everything"], owners=[ana, finance])
    poll_now()
    assert {
        asset.name: (asset.owners, [a.name for a in asset.upstream.all()]) for asset in Asset.objects.all()
    } == {
        "ingest": (["ana@example.com"], []),
        "marts": (["ana@example.com", "finance"], ["ingest"]),
        "everything": (["ana@example.com"], []),
        "raw.orders": (["ana@example.com"], []),
        "revenue": (["ana@example.com", "finance"], ["raw.orders"]),
    }
    assert Asset.objects.values_list("tags", "description").get(name="ingest") == (
        ["tier:1"],
        "Copies orders",
    )


def test_a_schedule_belongs_to_the_workflow_that_its_runs_will_have(dagster):
    dagster.job("load")
    dagster.schedule("twice", "load", ["0 2 * * *", "0 14 * * 1"], executionTimezone="Asia/Tokyo")
    dagster.schedule("marts", "__anonymous_asset_job_marts", "@daily", status="STOPPED")
    poll_now()
    assert {expected.asset.name: expected.declared[:3] for expected in Expectation.objects.all()} == {
        "load": ("0 14 * * 1", "Asia/Tokyo", False),
        "marts": ("0 0 * * *", "UTC", True),
    }


def test_the_jobs_of_a_code_location_that_does_not_load_have_not_left(dagster, clock):
    dagster.job("kept")
    dagster.job("load")
    poll_now()
    dagster.repository["pipelines"].pop()
    dagster.broken_locations = ["finance"]
    for _ in range(3):
        clock.shift(timedelta(minutes=11))
        poll_now()
    assert not Asset.objects.retired().exists()
    assert last_error().endswith("Dagster has not loaded finance")
