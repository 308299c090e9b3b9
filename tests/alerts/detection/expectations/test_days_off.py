"""Runs that are not asked for: on holidays, and in mutes that say so."""

from datetime import UTC, date, datetime, time, timedelta
from itertools import count
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from alerts.detection.expectations.configure import save_terms
from alerts.detection.expectations.models import Terms
from alerts.detection.expectations.schedules import next_working_due, read_schedule
from alerts.incidents.alerts.models import Mute
from alerts.incidents.alerts.mutes import end_mute
from deliveries.days_off import DaysOff, days_off
from deliveries.windows import HolidayWindow
from tests.support.configuration import Tocsin
from tests.support.days_off import days_near_a_clock_change
from tests.support.factories import Api, check, make_user, make_webhook, make_workflow, report, run
from tests.support.silence import alerts, wait

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]  # it is Monday 4 January, at noon


def expect(schedule="0 6 * * *", **terms):
    save_terms({make_workflow("bank_file").pk: Terms(schedule, **terms)})


def succeed():
    report(run("bank_file", "successful"))


def mute(hours, assets=("bank_*",), **fields):
    end = timezone.now() + timedelta(hours=hours)
    return Mute.objects.create(name="Move", reason="A move", assets=list(assets), end=end, **fields)


def missed():
    return [(details["due_at"][5:16], state) for details, state in alerts("details", "state")]


def explained():
    [answer] = Api().get("explain", workflow="bank_file").json()["items"]
    return str(answer)


@given(
    days_near_a_clock_change(),
    st.sampled_from(["0 6 * * 1-5", "0 0 * * *", "30 2 * * *", "59 23 * * *", "0 */5 * * *", "0 1 * * 0"]),
)
def test_the_next_run_is_the_first_of_crons_on_a_working_day(scene, expression):
    cron, plain = read_schedule(expression, scene.zone.key), scene.moment
    while (plain := cron.after(plain)).astimezone(scene.zone).date() in scene.dates:
        pass
    assert next_working_due(cron, scene.holidays, scene.moment, None) == plain


@given(days_near_a_clock_change(), st.sampled_from([15, 360, 1_440, 4_320]))
def test_an_interval_is_due_within_its_length_of_the_holidays_end(scene, minutes):
    interval = read_schedule(f"every {minutes}m", scene.zone.key)
    due = next_working_due(interval, scene.holidays, scene.moment, scene.moment)
    assert due.astimezone(scene.zone).date() not in scene.dates
    if due != interval.next_due(scene.moment, scene.moment):
        before = (due - interval.length + timedelta(minutes=shift) for shift in (-61, -1, 61))
        assert any(moment.astimezone(scene.zone).date() in scene.dates for moment in before)


def test_a_schedule_of_only_holidays_has_an_answer():
    holidays = HolidayWindow(days_off(["IT"]), ZoneInfo("UTC"))
    assert next_working_due(read_schedule("0 0 25 12 *"), holidays, timezone.now(), None).year > 2100


def test_a_daily_interval_keeps_its_hour():
    holidays = HolidayWindow(DaysOff(dates=frozenset({date(2027, 1, 6)})), ZoneInfo("UTC"))
    start = datetime(2027, 1, 5, 6, tzinfo=UTC)
    assert next_working_due(read_schedule("daily"), holidays, start, start) == start + timedelta(days=2)


@pytest.mark.parametrize("entry", ["name: bank_file", 'match: "bank_*"'])
def test_a_job_that_rests_on_a_holiday_pages_nobody_and_is_expected_the_day_after(
    clock, tmp_path, client, entry
):
    keys = 'schedule: "0 6 * * 1-5", timezone: Europe/Rome, holidays: [it, 2027-01-07]'
    Tocsin(tmp_path).apply(f"workflows: [{{{entry}, {keys}}}]")
    wait(clock, hours=17)
    succeed()
    wait(clock, hours=30)
    reason = "No run is expected at Wed 06 Jan 06:00 CET: it is Epiphany."
    client.force_login(make_user())
    assert reason in client.get(make_workflow("bank_file").get_absolute_url()).text
    assert reason in explained()
    wait(clock, hours=42, minutes=14)
    assert missed() == []
    wait(clock, minutes=2)
    assert missed() == [("01-08T05:00", "open")]


def test_changing_holidays_forgives_only_a_run_that_was_due_on_one(clock):
    expect()
    wait(clock, hours=19)
    expect(holidays=["2027-01-06"])
    assert missed() == [("01-05T06:00", "open")]
    expect(holidays=["2027-01-05", "2027-01-06"])
    wait(clock, hours=24)
    expect()
    wait(clock, hours=1)
    assert missed() == [("01-05T06:00", "resolved")]
    wait(clock, hours=23)
    assert missed()[1:] == [("01-07T06:00", "open")]


@pytest.mark.parametrize(
    ("fields", "due", "told_at_its_end"),
    [
        ({"skip_runs": True}, "01-07T06:00", 0),
        ({}, "01-05T06:00", 1),
        ({"skip_runs": True, "assets": ["other"]}, "01-05T06:00", 1),
        ({"skip_runs": True, "repeat_start": time(5), "repeat_end": time(6)}, "01-05T06:00", 1),
        (
            {"skip_runs": True, "repeat_start": time(6), "repeat_end": time(7), "repeat_days": ["tue"]},
            "01-06T06:00",
            1,
        ),
    ],
)
def test_a_run_due_in_a_mute_is_asked_for_unless_it_says_that_runs_are_skipped(
    clock, http_receiver, fields, due, told_at_its_end
):
    make_webhook(http_receiver, workflows=["bank_file"])
    expect()
    mute(48, **fields)
    for _ in range(7):
        wait(clock, hours=7)
        check()
    assert len(http_receiver.requests) == told_at_its_end
    assert ("says that runs are skipped" in explained()) == (due != "01-05T06:00")
    wait(clock, hours=24)
    assert missed() == [(due, "open")]


@pytest.mark.parametrize("schedule", ["0 * * * *", "every 1h"])
@pytest.mark.parametrize("looks", [1, 11])
def test_a_mute_that_is_ended_early_skips_nothing_after_that(clock, schedule, looks):
    expect(schedule)
    skipping = mute(48, skip_runs=True)
    for _ in range(looks):
        wait(clock, minutes=330 / looks)
    end_mute(skipping, timezone.now())
    minutes = next(n for n in count(5, 5) if wait(clock, minutes=5) or missed() or n > 90)
    assert 15 < minutes <= 80


def test_saying_so_later_withdraws_the_alert_and_the_next_miss_is_a_new_one(clock, http_receiver):
    make_webhook(http_receiver, workflows=["bank_file"])
    expect()
    api, body = Api(), {"assets": ["bank_file"], "reason": "A move", "end": "2027-01-05T12:00:00Z"}
    made = api.post("mutes", body).json()
    wait(clock, hours=19)
    check()
    changed = api.client.put(f"/api/v1/mutes/{made['id']}", body | {"skip_runs": True}, "application/json")
    assert (made["skip_runs"], changed.json()["skip_runs"]) == (False, True)
    wait(clock, minutes=1)
    wait(clock, hours=6)
    check()
    assert (missed(), http_receiver.requests) == ([("01-05T06:00", "resolved")], [])
    wait(clock, hours=18)
    check()
    assert (missed()[1:], len(http_receiver.requests)) == ([("01-06T06:00", "open")], 1)


def test_the_api_sets_holidays_and_names_one_that_is_none():
    api, pk = Api("operator"), make_workflow("bank_file").pk

    def put(**body):
        return api.client.put(f"/api/v1/workflows/{pk}/expectations", body, "application/json").json()

    saved = put(schedule="0 6 * * 1-5", holidays=["it", "2027-12-24"], longest_duration="90m")["expectations"]
    assert (saved["holidays"], saved["longest_duration"]) == (["IT", "2027-12-24"], "1h 30m")
    refused = put(holidays=["Italy"], shortest_duration="soon")["detail"]
    assert [problem["field"] for problem in refused] == ["holidays", "shortest_duration"]
    assert api.get("workflows").json()["items"][0]["expectations"] == saved == put(**saved)["expectations"]
