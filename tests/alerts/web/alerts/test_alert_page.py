from datetime import time, timedelta
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django.utils.html import strip_tags
from django_celery_beat.models import CrontabSchedule, PeriodicTask

from alerts.common.periodic.built_in import CHECK_TASK
from alerts.incidents.alerts.models import Alert, Kind, note_checked
from alerts.incidents.causes.regroup import regroup
from alerts.routing.raising import acknowledge
from deliveries.models import QuietHours
from tests.support.alerts import raise_alert
from tests.support.factories import check, deliver, make_channel, make_user, report, run, subscribe

pytestmark = pytest.mark.usefixtures("operator", "clock")  # 13:00 on the operator's clock


@pytest.fixture
def failure(http_receiver):
    subscribe("load", make_channel("tickets", url=http_receiver.url("/in")))
    PeriodicTask.objects.filter(task=CHECK_TASK).update(last_run_at=timezone.now() - timedelta(minutes=10))
    report(run("load", error="Traceback\n" + "  a frame\n" * 500 + "KeyError: <b>id</b>"))
    return Alert.objects.get()


def words(client, alert):
    page = client.get(alert.get_absolute_url(), headers={"HX-Request": "true"})
    return " ".join(unescape(strip_tags(page.text)).split())


def steps(client, alert):
    return [(step.status, step.who) for step in client.get(alert.get_absolute_url()).context["steps"]]


def test_the_error_is_shown_in_full_and_as_text(client, failure):
    page = client.get(f"/alerts/{failure.pk}/").text
    assert page.count("a frame") == 500
    assert "KeyError: &lt;b&gt;id&lt;/b&gt;" in page


def test_opening_the_page_changes_nothing(client, failure):
    regroup()  # left to whoever first reads an alert's cause
    with CaptureQueriesContext(connection) as queries:
        client.get(f"/alerts/{failure.pk}/")
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_the_timeline_tells_the_whole_story(client, failure, clock):
    QuietHours.objects.create(name="lunch", start=time(11), end=time(13), everyone=True)
    check()
    assert "Nothing has been sent yet. It is held until 4 Jan, 14:00:00." in words(client, failure)
    clock.shift(timedelta(hours=1))
    deliver()
    acknowledge([failure.pk], by="bo@example.com", note="rerunning")
    report(run("load", "successful"))

    assert steps(client, failure) == [
        ("raised", ""),
        ("held", "tickets"),
        ("sent", "tickets"),
        ("acknowledged", "bo@example.com"),
        ("resolved", ""),
    ]
    assert "rerunning" in words(client, failure)
    assert "Nothing" not in words(client, failure)


def test_destinations_are_for_those_who_may_see_the_log(client, failure):
    client.force_login(make_user("bo@example.com", custom_permissions=[]))
    assert "tickets" not in words(client, failure)
    check()
    assert "tickets" not in words(client, failure)


def test_before_the_check_it_says_who_will_hear_and_when(client, failure):
    page = words(client, failure)
    assert "To be sent · tickets" in page
    assert "Nothing has been sent yet. The next check is at 4 Jan, 13:20" in page


def test_the_next_check_follows_the_last_one_and_the_schedule(client, failure):
    task = PeriodicTask.objects.filter(task=CHECK_TASK)
    task.update(last_run_at=timezone.now())
    alert = raise_alert("later", workflow="unrouted")
    assert "No active channel is set to hear of it. The next check is at 4 Jan, 13:30" in words(client, alert)

    task.update(
        interval=None, crontab=CrontabSchedule.objects.create(minute=45, hour=21, timezone="Asia/Tokyo")
    )
    assert "The next check is at 4 Jan, 13:45" in words(client, alert)
    task.update(enabled=False)
    assert "The failure check is switched off" in words(client, alert)


def test_it_says_why_nothing_will_be_sent(client, failure, clock):
    clock.shift(timedelta(hours=2))
    assert "Is a worker running?" in words(client, failure)
    clock.shift(timedelta(hours=23))
    assert "With the next check" in words(client, failure)
    note_checked(failure.pk, [], timezone.now())  # by a check that found nobody to tell
    assert "It is over 24 hours old, so no check will send it." in words(client, failure)
    acknowledge([failure.pk], by="bo")
    assert "nothing will be, since it is acknowledged" in words(client, failure)


def test_each_kind_shows_its_details(client):
    change = {"name": "total", "old": {"type": "int"}, "new": {"type": "text"}}
    drift = raise_alert("drift", kind=Kind.SCHEMA_DRIFT, details={"updated": [change]})
    other = raise_alert("other", kind="something_new", details={"affected_rows": 12, "event_id": 77777})

    assert "totalUpdated int text" in words(client, drift)
    assert "Affected rows12" in words(client, other)
    assert "77777" not in words(client, other)


@pytest.mark.parametrize("pk", ["1", "9" * 30])
def test_an_unknown_alert_is_not_found(client, pk):
    assert client.get(f"/alerts/{pk}/").status_code == 404
