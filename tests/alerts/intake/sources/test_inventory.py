"""What a tool says of its jobs, with Airflow as the tool."""

from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.detection.expectations.configure import save_terms, terms_of
from alerts.detection.expectations.history import proposal_for
from alerts.detection.expectations.models import Expectation, Terms
from alerts.detection.expectations.schedules import read_schedule
from alerts.facts.catalog.models import Asset
from channels.configure import configure
from tests.support.airflow import PASSWORD, Airflow
from tests.support.silence import wait
from tests.support.sources import alerts, last_error, make_source, poll_now

pytestmark = pytest.mark.django_db
HOUR = timedelta(hours=1)
MISSED = "load did not start"


def watched(major):
    with Airflow(major) as server:
        server.login = {"url": server.url(), "username": "tocsin", "password": PASSWORD}
        server.source = make_source("airflow", expect_schedules=True, **server.login)
        server.dag("other")
        yield server


@pytest.fixture(params=[2, 3])
def either(request):
    yield from watched(request.param)


@pytest.fixture
def airflow():
    yield from watched(3)


def hourly(airflow, name="load", **fields):
    airflow.dag(name, HOUR, timezone.now() + HOUR, **fields)


def next_time(cron, zone):
    return read_schedule(cron, zone).after(timezone.now())


def later(clock, **length):
    wait(clock, **length)
    poll_now()
    wait(clock, seconds=1)


def load():
    return Asset.objects.get(name="load")


def declared():
    return {expected.asset.name: expected.declared[:2] for expected in Expectation.objects.all()}


def test_a_dag_that_never_ran_has_its_details_and_airflow_is_nobody(either):
    either.dag("load", owners="airflow, Finance, Ana@example.com", tags=["daily", " "], description="Orders")
    either.asset(producer="other", consumer="load")
    poll_now()
    assert (load().owners, load().tags, load().description) == (
        ["ana@example.com", "Finance"],
        ["daily"],
        "Orders",
    )
    assert [(asset.name, asset.owners) for asset in load().upstream.all()] == [("other", [])]
    assert (load().url, last_error()) == (either.url("dags/load"), "")


def test_what_a_person_set_outlasts_the_tools_changes(airflow, clock):
    hourly(airflow, owners="Finance", description="Orders")
    poll_now()
    Asset.objects.filter(name="load").update(description="Ask Ana", owners=["Finance", "Ops"])
    save_terms({load().pk: Terms(schedule="every 1d")})
    hourly(airflow, owners="Sales", description="All orders")
    later(clock, hours=2)
    assert (load().description, load().owners, alerts()) == ("Ask Ana", ["Ops", "Sales"], [])
    save_terms({load().pk: Terms()})
    later(clock, hours=2)
    assert alerts() == [(MISSED, "open")]


def test_a_dag_that_never_starts_is_one_alert_and_its_schedule_is_nobodys_setting(either, clock):
    hourly(either)
    poll_now()
    later(clock, minutes=74)
    assert alerts() == []
    later(clock, minutes=2)
    later(clock, hours=2)
    assert alerts("title", "details__schedule") == [(MISSED, "every 1h")]
    assert terms_of([load().pk]) == {load().pk: Terms()}


def test_without_the_setting_a_schedule_is_only_proposed(airflow, clock):
    configure(airflow.source, airflow.login)
    airflow.source.save()
    airflow.default_zone = "Asia/Tokyo"
    airflow.dag("load", "0 2 * * *", next_time("0 2 * * *", "Asia/Tokyo"))
    airflow.dag("in another zone", "0 2 * * *", next_time("0 2 * * *", "Europe/Rome"))
    poll_now()
    later(clock, days=2)
    assert alerts() == []
    proposal = proposal_for(load(), Terms(), "UTC", Expectation.objects.get().declared)
    assert proposal == {"schedule": "0 2 * * *", "timezone": "Asia/Tokyo"}


def test_a_pause_is_seen_before_the_verdict_and_nothing_is_owed_for_it(airflow, clock):
    hourly(airflow)
    poll_now()
    later(clock, minutes=74)
    hourly(airflow, is_paused=True)
    later(clock, minutes=2)
    later(clock, hours=5)
    hourly(airflow)
    later(clock, minutes=6)
    later(clock, minutes=70)
    assert alerts() == []
    later(clock, minutes=10)
    hourly(airflow, is_paused=True)
    later(clock, minutes=6)
    assert alerts() == [(MISSED, "resolved")]


def test_a_dag_that_leaves_is_retired_until_it_is_back_but_a_broken_one_is_missed(either, clock):
    hourly(either)
    poll_now()
    either.break_file("load")
    later(clock, minutes=40)
    later(clock, minutes=40)
    either.delete_file("load")
    later(clock, minutes=6)
    assert (alerts(), load().retired_at) == ([(MISSED, "open")], None)
    later(clock, minutes=11)
    later(clock, hours=3)
    assert (alerts(), bool(load().retired_at)) == ([(MISSED, "resolved")], True)
    hourly(either)
    later(clock, minutes=6)
    later(clock, minutes=80)
    assert alerts() == [(MISSED, "resolved"), (MISSED, "open")]


def test_an_empty_list_retires_nothing(airflow, clock):
    poll_now()
    airflow.dags.clear()
    for _ in range(3):
        later(clock, minutes=11)
    assert Asset.objects.get().retired_at is None


@pytest.mark.parametrize("deleted", [False, True])
def test_a_source_that_is_no_longer_polled_expects_nothing(airflow, clock, deleted):
    hourly(airflow)
    poll_now()
    airflow.source.active = False
    airflow.source.delete() if deleted else airflow.source.save()
    later(clock, hours=3)
    assert alerts() == []


def test_a_list_that_is_refused_hides_no_failure(airflow):
    airflow.answer("/api/v2/dags", status=403)
    airflow.run("failed")
    poll_now()
    assert alerts("title") == ["load failed"]
    assert last_error().startswith(
        "Its runs are read, but not all of its jobs' owners and schedules: Airflow"
    )


def test_only_a_schedule_that_explains_the_next_run_is_taken(either):
    nightly, soon = "30 2 * * *", timezone.now() + HOUR
    either.dag("zoned", nightly, next_time(nightly, "Asia/Tokyo"))
    either.dag("or assets", "Asset or 0 * * * *", next_time("0 * * * *", "UTC"))
    either.dag("days", timedelta(days=2, hours=3), soon)
    either.dag("at other times", nightly, next_time("37 2 * * *", "UTC"))
    either.dag("ended", nightly)
    either.dag("not begun", nightly, datetime(2199, 1, 1, 2, 30, tzinfo=UTC))
    either.dag("once", "@once", soon)
    either.dag("catching up", nightly, datetime(1950, 1, 1, 2, 30, tzinfo=UTC))
    poll_now()
    assert declared() == {
        "zoned": (nightly, "Etc/GMT-9"),
        "or assets": ("0 * * * *", "UTC"),
        "days": ("every 2d 3h", "UTC"),
        "catching up": (nightly, "UTC"),
    }


@pytest.mark.parametrize(
    ("cron", "zone", "month"),
    [
        ("0 6 * * *", "Europe/London", 3),
        ("0 6 * * *", "Europe/Rome", 10),
        ("0 */12 * * 1-5", "Asia/Dhaka", 3),
    ],
)
def test_a_dag_in_its_own_zone_is_not_missed_when_the_clocks_change_until_it_stops(
    airflow, clock, cron, zone, month
):
    clock.shift(datetime(2035, month, 23, 7, 20, tzinfo=UTC) - timezone.now())
    due = next_time(cron, zone)
    for _ in range(7 * 6):
        if due <= timezone.now():
            airflow.run("success", run_id=str(due), ended=due + timedelta(minutes=1))
            airflow.runs["load", str(due)] = (timezone.now(), airflow.runs["load", str(due)][1])
            due = next_time(cron, zone)
        airflow.dag("load", cron, due)
        poll_now()
        wait(clock, hours=4)
    assert alerts() == []
    later(clock, days=4)
    assert alerts("title", "details__due_at") == [(MISSED, due.isoformat())]


def test_more_dags_cost_a_request_for_each_hundred_and_no_more_queries(airflow, clock):
    costs = []
    for size in (10, 250):
        for number in range(size):
            hourly(airflow, f"dag {number}", owners=f"team {size}")
        clock.shift(timedelta(minutes=6))
        airflow.requests.clear()
        with CaptureQueriesContext(connection) as queries:
            poll_now()
        costs.append((len(airflow.requests), len(queries)))
    (requests, queries), (more_requests, more_queries) = costs
    assert more_requests == requests + 2
    assert more_queries <= queries + 5  # SQLite takes rows in batches
