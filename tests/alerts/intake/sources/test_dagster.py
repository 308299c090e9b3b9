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
