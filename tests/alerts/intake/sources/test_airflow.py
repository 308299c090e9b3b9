from datetime import timedelta

import pytest
from django.urls import reverse

from alerts.facts.catalog.models import Asset
from alerts.intake.sources.models import Source
from tests.support.airflow import PASSWORD, RUN_ID, Airflow
from tests.support.factories import make_user
from tests.support.receivers import Answer
from tests.support.sources import ago, alerts, last_error, left_out, make_source, poll_now, runs

pytestmark = pytest.mark.django_db


@pytest.fixture(params=[2, 3])
def either(request):
    with Airflow(request.param) as server:
        server.source = make_source("airflow", url=server.url(), username="tocsin", password=PASSWORD)
        yield server


@pytest.fixture
def airflow():
    with Airflow(3) as server:
        make_source("airflow", url=server.url(), username="tocsin", password=PASSWORD)
        yield server


def test_a_failed_run_is_one_alert_with_the_exception_of_its_cause(either):
    either.run("failed")
    poll_now()
    poll_now()
    assert alerts("title", "summary", "asset__source") == [("load failed", "KeyError: 'id'", "prod")]
    assert runs("error")[0].startswith("Task extract failed\nTraceback")
    [path] = either.log_requests()
    assert "/dagRuns/scheduled__2027-01-02T02%3A00%3A00%2B00%3A00/taskInstances/extract/logs/1" in path
    page = {2: "grid?dag_run_id=", 3: "runs/"}[either.major]
    assert runs("url")[0].startswith(either.url(f"dags/load/{page}scheduled__"))


def test_the_probe_names_the_version(either):
    either.run("success")
    said = either.source.provider.probe(either.source.settings)
    assert said == f"Airflow {either.major} shows this user 1 DAG run. It defines 0 jobs."


def test_a_page_that_is_cut_short_is_not_the_last_and_pages_go_by_id(airflow):
    airflow.largest_page = 3
    for number in range(10):
        airflow.run("running", run_id=f"run-{number}")
    poll_now()
    assert sorted(runs("run_id")) == [f"run-{number}" for number in range(10)]
    assert all("order_by=id" in request.query for request in airflow.requests_to("/api/v2/dags/~/dagRuns"))


def test_a_change_dated_before_the_last_poll_is_still_found(airflow):
    poll_now()
    airflow.run("failed", ended=ago(minutes=4))
    poll_now()
    assert alerts() == [("load failed", "open")]


@pytest.mark.parametrize("seen_between", [[], ["queued"], ["queued", "running"]])
def test_a_cleared_run_that_fails_again_is_a_new_failure(airflow, seen_between):
    airflow.run("failed", ended=ago(minutes=3))
    poll_now()
    again = ago(seconds=1)
    for state in [*seen_between, "failed", "failed"]:
        airflow.run(state, ended=again)
        poll_now()
    assert runs("attempt", "status") == [(1, "failed"), (2, "failed")]
    assert len(alerts()) == 2


def test_a_cleared_run_that_succeeds_resolves_its_alert(airflow):
    airflow.run("failed", ended=ago(minutes=3))
    poll_now()
    airflow.run("success")
    poll_now()
    assert alerts() == [("load failed", "resolved")]


def test_two_dags_may_share_a_run_id(airflow):
    airflow.run("failed", dag="a.b")
    airflow.run("success", dag="c")
    poll_now()
    assert sorted(runs("asset__name", "status", "attempt")) == [("a.b", "failed", 1), ("c", "successful", 1)]


@pytest.mark.parametrize(("ignore", "titles"), [(False, ["load succeeded only in part"]), (True, [])])
def test_a_clean_up_task_does_not_hide_a_failure(ignore, titles):
    with Airflow(3) as airflow:
        make_source("airflow", url=airflow.url(), token="session-jwt", ignore_failed_tasks=ignore)
        airflow.run("success")
        airflow.fail_task("extract")
        poll_now()
    assert alerts("title") == titles


def test_a_log_that_may_not_be_read_still_gives_the_task(airflow):
    airflow.run("failed", run_id="1")
    airflow.fail_task("copy", run_id="1", map_index=4)
    airflow.answer("/api/v2/dags/load/dagRuns/1/taskInstances/extract/logs/1", status=403)
    poll_now()
    assert alerts("summary") == ["Tasks extract, copy[4] failed"]
    assert "403 Forbidden" in runs("error")[0]
    assert last_error() == ""


def test_an_error_that_cannot_be_fetched_follows_its_alert_later(airflow):
    airflow.run("failed", run_id="1")
    airflow.answer("/api/v2/dags/load/dagRuns/1/taskInstances", status=503)
    poll_now()
    assert alerts("summary") == [""]
    airflow.mend()
    poll_now()
    assert alerts("summary") == ["KeyError: 'id'"]


def test_a_run_that_timed_out_says_that_no_task_failed(airflow):
    airflow.run("failed", failed_task=None)
    poll_now()
    assert alerts("summary")[0].startswith("No task failed")


def test_an_unknown_state_is_passed_over(airflow):
    airflow.run("hibernating", run_id="1")
    airflow.run("running", run_id="2")
    poll_now()
    assert (runs("run_id"), last_error()) == (["2"], "")


@pytest.mark.parametrize("major", [2, 3])
def test_a_wrong_password_is_named_as_such(major):
    with Airflow(major) as airflow:
        make_source("airflow", url=airflow.url(), username="tocsin", password="wrong")
        poll_now()
    assert last_error().startswith("Airflow answered 401 Unauthorized")


def test_an_error_page_that_repeats_the_sessions_token_does_not_show_it(airflow):
    airflow.answer("/api/v2/dags/~/dagRuns", Answer(502, {"request": "Bearer session-jwt"}))
    poll_now()
    assert "Bearer [secret]" in last_error()


@pytest.mark.parametrize(
    ("fields", "partition"),
    [
        ({"run_type": "scheduled", "logical_date": "2027-01-02T00:00:00Z"}, None),
        ({"run_type": "backfill", "logical_date": "2027-01-02T00:00:00Z"}, "2027-01-02"),
        ({"run_type": "backfill", "logical_date": "2027-01-02T03:00:00+01:00"}, "2027-01-02T02:00:00+00:00"),
        ({"run_type": "backfill", "logical_date": "1950-01-02T00:00:00Z"}, "1950-01-02"),
        ({"run_type": "backfill", "partition_key": "eu"}, "eu"),
    ],
)
def test_only_a_backfills_run_has_a_partition(either, fields, partition):
    either.run("failed", ended=ago(seconds=30))
    either.runs["load", RUN_ID][1].update(fields)
    either.run("success", run_id="next")
    poll_now()
    assert alerts("run__partition", "state") == [(partition, "open" if partition else "resolved")]


def test_a_token_that_has_run_out_is_renewed_from_the_login():
    with Airflow(3) as airflow:
        make_source("airflow", url=airflow.url(), token="yesterdays", username="tocsin", password=PASSWORD)
        airflow.run("failed")
        poll_now()
    assert (alerts("title"), last_error()) == (["load failed"], "")


def test_a_token_that_runs_out_during_a_poll_is_renewed_once(airflow):
    airflow.run("failed")
    airflow.expires_at = "/api/v2/dags/~/dagRuns"
    poll_now()
    assert (alerts("title"), last_error()) == (["load failed"], "")


def test_without_a_login_an_old_token_is_refused_with_the_way_out():
    with Airflow(3) as airflow:
        make_source("airflow", url=airflow.url(), token="yesterdays")
        poll_now()
    assert "Token Expired" in last_error()
    assert last_error().endswith("With a user name and password, Tocsin renews them")


def test_odd_runs_hold_up_no_other_and_alert_once_if_they_have_a_dag_and_an_id(airflow, clock, client):
    airflow.largest_page = 1
    oddities = {
        "nameless": {"dag_id": None},
        "blank": {"dag_run_id": " "},
        "far": {"end_date": "9999-01-01T00:00:00Z", "logical_date": "soon"},
        "long": {"dag_run_id": "x" * 300},
        "number": {"dag_run_id": 7},
        "surrogate": {"dag_run_id": "a\ud800"},
        "plain": {},
    }
    for dag, fields in oddities.items():
        airflow.run("failed", dag)
        airflow.runs[dag, RUN_ID][1].update(fields)
    poll_now()
    poll_now()
    assert sorted(alerts("asset__name")) == ["far", "long", "number", "plain", "surrogate"]
    assert (runs("attempt"), last_error()) == ([1] * 5, "")

    clock.shift(timedelta(days=1))
    poll_now()
    poll_now()
    client.force_login(make_user(role="admin"))
    page = client.get(reverse("admin:sources_source_change", args=[Source.objects.get().pk])).text
    assert f"The end_date of dag_id=far, dag_run_id={RUN_ID}, state=failed: the year must be" in page
    assert f"All of dag_run_id={RUN_ID}, state=failed: dag_id: Input should be a valid string" in page
    assert "All of workflow=blank" in page
    clock.shift(timedelta(days=7))
    poll_now()
    assert left_out() == ""


def test_an_odd_dag_holds_up_no_other_and_a_list_with_a_gap_retires_nothing(airflow, clock):
    airflow.dag("gap")
    poll_now()
    airflow.dags["gap"]["dag_id"] = None
    airflow.dag("odd", owners="finance", description=["text"])
    for _ in range(3):
        clock.shift(timedelta(minutes=11))
        poll_now()
    assert Asset.objects.get(name="odd").owners == ["finance"]
    assert Asset.objects.get(name="gap").retired_at is None
