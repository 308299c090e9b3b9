from datetime import UTC, datetime, time, timedelta

import pytest

from deliveries.models import QuietHours
from tests.support.factories import (
    check,
    deliver,
    heard,
    log_rows,
    make_channel,
    make_user,
    make_webhook,
    report,
    run,
    subscribe,
)
from tests.support.receivers import Answer

pytestmark = pytest.mark.django_db

NIGHT = datetime(2027, 1, 4, 23, 59, 30, tzinfo=UTC)
MORNING = datetime(2027, 1, 5, 7, tzinfo=UTC)


@pytest.fixture
def nights(clock):
    clock.move_to(NIGHT)
    return QuietHours.objects.create(name="nights", start=time(22), end=time(7), everyone=True)


def test_a_nights_checks_arrive_as_one_message_in_the_morning(nights, http_receiver, clock):
    make_webhook(http_receiver)
    for run_id in "123":
        report(run(run_id=run_id))
        check()
        clock.shift(timedelta(hours=1))
    clock.move_to(MORNING - timedelta(minutes=1))
    check()
    assert heard(http_receiver) == []
    clock.move_to(MORNING)
    deliver()
    check()
    assert heard(http_receiver) == [["1", "2", "3"]]
    held = ("held", 'Quiet hours "nights", until Tue 05 Jan 07:00 UTC')
    assert log_rows("status", "reason")[:-1] == [held] * 3


def test_a_failure_on_friday_night_is_delivered_on_monday(http_receiver, clock):
    QuietHours.objects.create(
        name="weekend", days=["fri"], start=time(18), end=time(8), end_day="mon", everyone=True
    )
    make_webhook(http_receiver)
    clock.move_to(datetime(2027, 1, 8, 23, tzinfo=UTC))
    report(run(run_id="r"))
    for _ in range(3):
        check()
        assert heard(http_receiver) == []
        clock.shift(timedelta(hours=19))
    check()
    assert heard(http_receiver) == [["r"]]


def test_quiet_hours_of_a_channel_or_a_person_hold_only_theirs(nights, http_receiver, smtp_receiver):
    nights.everyone = False
    nights.save()
    nights.channels.add(make_webhook(http_receiver, "asleep"))
    nights.people.add(make_user("ana@example.com"))
    make_webhook(http_receiver, "awake")
    subscribe(
        "load_orders", make_channel("mail", "email"), "ana@example.com", make_user("ben@example.com").email
    )
    report(run())
    check()
    assert sorted(log_rows("status", "channel_name", "recipient")) == [
        ("held", "asleep", ""),
        ("held", "mail", "ana@example.com"),
        ("sent", "awake", ""),
        ("sent", "mail", "ben@example.com"),
    ]


def test_critical_alerts_pass_only_where_that_is_chosen(nights, http_receiver):
    make_webhook(http_receiver)
    report(run(run_id="critical"), run(status="aborted", run_id="warning"))
    check()
    assert heard(http_receiver) == []
    nights.allow_critical = True
    nights.save()
    deliver()
    assert heard(http_receiver) == [["critical"]]


def test_lengthening_or_deleting_a_window_applies_to_what_is_held(nights, http_receiver, clock):
    make_webhook(http_receiver)
    report(run(run_id="r"))
    check()
    nights.end = time(9)
    nights.save()
    clock.move_to(MORNING)
    deliver()
    assert heard(http_receiver) == []
    nights.delete()
    deliver()
    assert heard(http_receiver) == [["r"]]


def test_a_retry_that_falls_in_quiet_hours_waits_for_their_end(nights, http_receiver, clock):
    make_webhook(http_receiver)
    http_receiver.answer("hook", Answer(500), Answer())
    clock.move_to(NIGHT.replace(hour=21))
    report(run())
    check()
    for moment in (NIGHT, MORNING):
        clock.move_to(moment)
        deliver()
    assert log_rows("status") == [("retrying",), ("held",), ("sent",)]
