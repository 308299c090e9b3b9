import random
from itertools import permutations

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from alerts.incidents.alerts.models import Alert
from alerts.incidents.causes import bearing
from alerts.incidents.causes.regroup import regroup
from tests.support.causes import DOWN, chain, incidents, ran
from tests.support.factories import (
    Api,
    check,
    make_channel,
    make_user,
    make_webhook,
    make_workflow,
    report,
    run,
    subscribe,
)
from tests.support.transactions import undone

pytestmark = pytest.mark.django_db


def after_each(reports):
    """The incidents when grouping has run after every report. Nothing is kept."""
    with undone():
        for one in reports:
            report(one)
            regroup()
        return incidents()


def test_a_cause_reported_after_its_followers_takes_them_over():
    chain("extract", "load", "quiet", "report")
    for order in permutations([ran("extract", 0), ran("load", 60), ran("report", 300)]):
        assert after_each(order) == [("extract", ["load", "report"])]


def test_a_failure_that_recovered_before_the_follower_started_is_not_its_cause():
    chain("extract", "load")
    for order in permutations([ran("extract", 0), ran("extract", 30, "successful"), ran("load", 60)]):
        assert after_each(order) == [("extract", []), ("load", [])]


def test_an_incident_stays_whole_when_its_cause_recovers():
    chain("extract", "load")
    assert after_each([ran("extract", 0), ran("load", 60), ran("extract", 90, "successful")]) == [
        ("extract", ["load"])
    ]


@pytest.mark.parametrize("upstream_ends", [0, 802, 900], ids=["long before", "started after", "long after"])
def test_an_upstream_failure_at_the_wrong_time_is_no_cause(upstream_ends):
    chain("extract", "load")
    report(ran("extract", upstream_ends), ran("load", 800))
    assert incidents() == [("extract", []), ("load", [])]


def test_lineage_that_is_learnt_or_removed_later_counts():
    report(run("load"), run("extract"))
    assert len(incidents()) == 2
    chain("extract", "load")
    assert incidents() == [("extract", ["load"])]
    make_workflow("load").upstream.clear()
    assert len(incidents()) == 2


def test_an_outage_is_one_incident_for_as_long_as_it_goes_on():
    outage = [ran(f"w{n}", 10 * n, error=f"{DOWN} (pid {n})") for n in range(5)]
    others = [ran("later", 200, error=DOWN), *(ran(name, 5, error="exit status 1") for name in "ab")]
    expected = [("a", []), ("b", []), ("later", []), ("w0", ["w1", "w2", "w3", "w4"])]
    assert after_each(outage + others) == after_each(others + outage[::-1]) == expected


@pytest.mark.parametrize("seed", range(5))
def test_grouping_after_each_report_ends_as_grouping_once_does(seed):
    chance = random.Random(seed)
    for _ in range(6):
        chain(*chance.sample("abcdef", 2))
    reports = [
        ran(
            chance.choice("abcdef"),
            minute,
            chance.choice(["failed", "failed", "successful"]),
            chance.choice(["", DOWN]),
            chance.choice([0, 1, 9]),
        )
        for minute in chance.sample([*range(0, 60, 2), 400, 800], 12)
    ]
    one_by_one = after_each(reports)
    report(*reports)
    assert incidents() == one_by_one


def test_grouping_2_000_alerts_makes_as_many_queries_as_grouping_20():
    chain("extract", "load")

    def queries_for(count):
        with undone():
            report(run("extract"), *(run("load") for _ in range(count)))
            with CaptureQueriesContext(connection) as queries:
                regroup()
        return len(queries)

    assert queries_for(20) == queries_for(2_000)


def test_a_message_lists_the_cause_first_and_counts_every_run(http_receiver):
    chain("extract", "load")
    make_webhook(http_receiver, workflows=["extract", "load"])
    report(run("load"))
    report(run("extract"))
    check()
    data = http_receiver.requests_to("hook")[0].json["data"]
    cause, follower = data["alerts"]
    assert data["subject"] == "Job Failure Alert - 2 Failed Jobs"
    assert (cause["title"], cause["caused_by"], follower["caused_by"]) == (
        "extract failed",
        None,
        cause["id"],
    )


def test_whoever_watches_only_downstream_is_told_the_likely_cause(smtp_receiver):
    chain("extract", "load")
    make_user()
    subscribe("load", make_channel("mail", "email"), "ana@example.com")
    report(run("extract", error="KeyError: <id>"), run("load"))
    check()
    [mail] = smtp_receiver.messages
    assert "Likely cause: extract failed (KeyError: &lt;id&gt;)" in mail.get_body(["html"]).get_content()


@pytest.mark.parametrize(("body", "left_open"), [({}, ["load", "other"]), ({"followers": True}, ["other"])])
def test_the_api_gives_the_cause_and_takes_followers_along_when_asked(body, left_open):
    chain("extract", "load")
    report(run("extract"), run("load"), run("other"))
    api, cause = Api(), Alert.objects.get(asset__name="extract").pk
    [follower] = api.get("alerts", caused_by=cause).json()["items"]
    assert (follower["title"], follower["caused_by"]) == ("load failed", cause)
    assert api.post(f"alerts/{cause}/acknowledge", body).status_code == 200
    assert sorted(Alert.objects.filter(state="open").values_list("asset__name", flat=True)) == left_open


def test_a_message_lists_followers_as_they_happened_whatever_the_order_of_reports(http_receiver):
    names = ["extract", "load", "model", "report"]
    make_webhook(http_receiver, workflows=names)
    chain(*names)
    for minute, name in reversed(list(enumerate(names))):
        report(ran(name, 10 * minute))
    check()
    listed = http_receiver.requests[0].json["data"]["alerts"]
    assert [alert["title"] for alert in listed] == [f"{name} failed" for name in names]


def test_an_outage_longer_than_the_look_back_stays_one_incident_and_is_not_reread(monkeypatch):
    monkeypatch.setattr(bearing, "LOOK_BACK", 3)
    names = [f"w{number:02}" for number in range(20)]
    assert after_each(ran(name, second, error=DOWN) for second, name in enumerate(names)) == [
        (names[0], names[1:])
    ]
    report(*(ran(name, second, error=DOWN) for second, name in enumerate(names)))
    assert len(bearing.alerts_bearing_on(Alert.objects.latest("occurred_at").occurred_at)) == 5
