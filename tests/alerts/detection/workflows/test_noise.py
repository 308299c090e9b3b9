import random
from datetime import UTC, datetime, time, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from alerts.incidents.alerts.models import Alert, Mute
from channels.models import Channel
from deliveries.holds import digest_hold
from deliveries.outbox import channel_changed
from deliveries.remarks import streak_note
from tests.support.escalation import handle, notes, reasons, subjects
from tests.support.factories import check, heard, make_webhook, report, run

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def ago(**length):
    return (timezone.now() - timedelta(**length)).isoformat()


def test_only_the_third_failure_in_a_row_is_sent_and_the_log_says_why(http_receiver):
    make_webhook(http_receiver)
    handle(after_failures=3)
    report(run(status="successful", ended_at=ago(days=6)))
    for number in "123":
        report(run(run_id=number, status="running_error"))
        report(run(run_id=number))  # the same failure, so it counts once
        check()
    assert notes(http_receiver) == [["Failed 3 times in a row, last succeeded on Tuesday"]]
    report(run(status="successful"))
    report(run(run_id="4"))
    check()
    assert heard(http_receiver) == [["3"]]
    assert Alert.objects.count() == 4
    assert reasons("skipped") == [f"Failure {n} in a row, and the workflow alerts after 3" for n in (1, 2, 1)]


def test_a_success_that_is_reported_late_cuts_the_streak():
    report(*(run(ended_at=ago(hours=hours)) for hours in (5, 4, 2)))
    report(run(status="successful", ended_at=ago(hours=3)), run(run_id="last"))
    assert Alert.objects.get(run__run_id="last").streak == 2


def test_the_count_is_right_whatever_the_order_and_batching_of_reports():
    chance, names = random.Random(7), [f"w{n}" for n in range(40)]
    histories = {name: chance.choices(["failed", "successful", "skipped"], [4, 1, 1], k=8) for name in names}
    reports = [
        run(name, status, ended_at=ago(hours=hours))
        for name, statuses in histories.items()
        for hours, status in enumerate(statuses, start=1)  # newest first
    ]
    chance.shuffle(reports)
    for start in range(0, len(reports), 50):
        report(*reports[start : start + 50])
    report(*(run(name, run_id="last") for name in names))
    assert dict(Alert.objects.filter(run__run_id="last").values_list("asset__name", "streak")) == {
        name: 1 + list(takewhile("successful".__ne__, statuses)).count("failed")
        for name, statuses in histories.items()
    }


@pytest.mark.parametrize("pace", ["check", "immediate"])
def test_repeats_are_summarised_and_another_error_is_news(http_receiver, wait, pace):
    make_webhook(http_receiver, pace=pace)
    handle(summarise_every=timedelta(hours=4))
    for number in "123":
        report(run(run_id=number, error=f"Timed out after {number} s"))
        check()
        wait(hours=1)
    assert heard(http_receiver) == [["1"]]
    wait(hours=1)
    report(run(run_id="4", error="Timed out after 4 s"))
    report(run(run_id="5", error="Disk full"))
    check()
    assert heard(http_receiver) == [["1"], ["2", "3"], ["4", "5"]]  # a repeat rides with news
    assert subjects("hook")[1] == "Summary of repeats: Job Failure Alert - 2 Failed Jobs"
    report(run(run_id="6", error="Disk full"))
    check()
    wait(seconds=1)
    assert heard(http_receiver)[3:] == []
    report(run(status="successful"))
    wait(seconds=1)
    assert heard(http_receiver)[3:] == [["6"]]


def test_a_repeat_that_is_judged_with_its_recovery_waits_for_no_summary(http_receiver, wait):
    make_webhook(http_receiver, pace="immediate")
    handle(summarise_every=timedelta(hours=4))
    report(run(run_id="1", error="Disk full"))
    check()
    wait(minutes=1)
    report(run(run_id="2", error="Disk full"), run(status="successful"))
    wait(seconds=1)
    assert heard(http_receiver) == [["1"], ["2"]]


@pytest.mark.parametrize("recovers", [False, True])
def test_repeats_never_overtake_a_first_failure_that_waits_for_the_check(http_receiver, wait, recovers):
    make_webhook(http_receiver)
    handle(summarise_every=timedelta(hours=4) if recovers else timedelta(minutes=10))
    for number in "123":
        report(run(run_id=number, error="Disk full"))
        wait(minutes=1)
    if recovers:
        report(run(status="successful"))
    wait(minutes=20)
    assert heard(http_receiver) == []
    check()
    wait(hours=5)
    assert heard(http_receiver) == [["1", "2", "3"]]


def test_a_digest_is_one_message_at_its_time_however_old_its_alerts(http_receiver, wait):
    make_webhook(http_receiver, pace="digest")
    Channel.objects.update(digest_time=time(9), digest_timezone="Europe/Rome")
    for number in "12":
        report(run(run_id=number, ended_at=ago(hours=20)))
        check()
        wait(hours=9)
    wait(hours=1, minutes=59)
    assert heard(http_receiver) == []
    assert set(reasons("held")) == {"Waits for the daily digest of Tue 05 Jan 09:00 Europe/Rome"}
    wait(minutes=1)
    check()
    assert subjects("hook") == ["Daily digest: Job Failure Alert - 2 Failed Jobs"]


def test_what_a_mute_held_joins_the_next_digest_and_a_new_pace_releases_it(http_receiver, wait):
    channel, now = make_webhook(http_receiver, pace="digest"), timezone.now()
    Mute.objects.create(name="m", assets=["load_*"], start=now, end=now + timedelta(hours=24))
    report(run(run_id="1"))
    wait(seconds=1)
    wait(hours=25)
    assert heard(http_receiver) == []
    channel.pace = "immediate"
    channel.save()
    channel_changed(channel)
    wait(seconds=1)
    assert heard(http_receiver) == [["1"]]


def test_a_digest_keeps_its_wall_clock_time_when_the_clocks_change():
    since = datetime(2027, 3, 27, 7, 30, tzinfo=UTC)
    assert digest_hold(time(8), "Europe/Rome", since, since).until == datetime(2027, 3, 28, 6, tzinfo=UTC)


@pytest.mark.parametrize(
    ("hours", "when"),
    [
        (1, "today at 06:00 EST"),
        (8, "yesterday at 23:00 EST"),
        (58, "on Friday"),
        (168, "on 28 December 2026"),
    ],
)
def test_the_last_success_is_named_in_the_readers_zone(hours, when):
    now = datetime(2027, 1, 4, 12, tzinfo=UTC)
    note = streak_note(2, now - timedelta(hours=hours), now, ZoneInfo("America/New_York"))
    assert note == f"Failed twice in a row, last succeeded {when}"
