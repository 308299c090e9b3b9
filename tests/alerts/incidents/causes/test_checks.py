"""Which of a failed test and a failed run is the cause of the other."""

from datetime import timedelta
from itertools import permutations

import pytest
from django.utils import timezone

from alerts.facts.events.names import test_case_name as name_of_test
from alerts.incidents.alerts.models import Alert
from tests.support.causes import incidents, ran
from tests.support.factories import check, make_webhook, report, report_events
from tests.support.rules import make_hook, make_rule
from tests.support.transactions import undone

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
UNIQUE = name_of_test("shop.orders", "", "unique")


@pytest.fixture
def asked(http_receiver):
    make_hook(http_receiver)
    make_rule(sources=["test_case"], triggers=[{"test_case_status": ["failed"]}])


def result(minute, status="failed", of=None):
    at = timezone.now() - timedelta(hours=20) + timedelta(minutes=minute)
    in_run = {"workflow": of["workflow"], "run_id": of["run_id"]} if of else {}
    test = {"type": "test_result", "table": "shop.orders", "test": "unique"}
    return {**test, "status": status, "at": at.isoformat(), **in_run}


def build(minute, *broken):
    assets = {UNIQUE: {"type": "test_case", "name": UNIQUE}}
    steps = [{"name": name, "status": "failed", "asset": assets.get(name, {"name": name})} for name in broken]
    return ran("build", minute, lasting=30) | {"steps": steps}


def reader(minute, status="failed"):
    return ran("export", minute, status) | {"upstream": [{"name": "shop.orders", "type": "table"}]}


def test_a_build_follows_the_test_that_failed_it(asked):
    run = build(30, UNIQUE)
    report(run)
    report_events(result(10, of=run))
    assert incidents() == [(UNIQUE, ["build"])]


@pytest.mark.parametrize(
    ("error", "expected"),
    [("Check unique failed", [(UNIQUE, ["build"])]), ("Out of memory", [("build", []), (UNIQUE, [])])],
)
def test_a_run_without_steps_follows_its_test_only_if_it_names_it(asked, error, expected):
    run = ran("build", 30, error=error, lasting=30)
    report(run)
    report_events(result(29, of=run))
    assert incidents() == expected


@pytest.mark.parametrize(("before", "followers"), [("success", [UNIQUE]), ("failed", [])])
def test_a_test_that_fails_after_its_run_did_follows_it_unless_it_was_failing_already(
    asked, before, followers
):
    run = ran("build", 300, error="Out of memory")
    report(run)
    report_events(result(0, before), result(301, of=run))
    assert dict(incidents())["build"] == followers


def test_a_test_is_not_blamed_on_a_build_whose_broken_model_is_elsewhere(asked):
    run = build(30, "shop.ads", UNIQUE)
    report(run)
    report_events(result(29, of=run))
    assert incidents() == [("shop.ads", ["build"]), (UNIQUE, [])]


@pytest.mark.parametrize(("before", "followers"), [("success", [UNIQUE]), ("failed", [])])
def test_a_test_follows_the_step_that_broke_its_table_unless_it_was_failing_already(asked, before, followers):
    run = build(300, "shop.orders")
    report_events(result(0, before), result(280, of=run))
    report(run)
    assert dict(incidents())["shop.orders"] == ["build", *followers]


def test_a_test_that_no_rule_asks_for_is_recorded_once_it_explains_something(http_receiver):
    make_webhook(http_receiver, workflows=["export"])
    for order in permutations([(report_events, result(0)), (report, reader(60))]):
        with undone():
            for send, one in order:
                send(one)
            assert incidents() == [(UNIQUE, ["export"])]
    report_events(result(0))
    assert not Alert.objects.exists()
    report(reader(60))
    check()
    cause = Alert.objects.get(kind="test_failed")
    [sent] = [alert for request in http_receiver.requests for alert in request.json["data"]["alerts"]]
    assert (sent["title"], sent["caused_by"]) == ("export failed", cause.pk)
    report_events(result(90, "success"))
    assert Alert.objects.get(kind="test_failed").incident.state == "resolved"


def test_a_test_that_a_job_has_long_lived_with_does_not_explain_its_failure():
    report_events(result(0), result(900))
    report(reader(600, "successful"), reader(960))
    assert incidents() == [("export", [])]
