from datetime import timedelta

import pytest

from tests.support.dagster import Dagster, found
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
    dagster.events = [[{"message": "The run worker was killed", "error": None}]]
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
