from datetime import time, timedelta

import pytest
from hypothesis import given

from deliveries.models import QuietHours
from deliveries.windows import covered_until
from tests.support.configuration import Tocsin
from tests.support.days_off import days_near_a_clock_change
from tests.support.factories import Api, check, deliver, heard, make_webhook, report, run

QUARTER = timedelta(minutes=15)


@given(days_near_a_clock_change())
def test_a_holiday_lasts_as_long_as_the_local_date_does(scene):
    end = scene.moment
    while scene.is_off(end):
        end += QUARTER
    assert covered_until([scene.holidays], scene.moment) == (end if end > scene.moment else None)


@pytest.mark.django_db
def test_quiet_hours_hold_through_a_holiday_and_the_night_after(clock, tmp_path, http_receiver):
    window = 'start: "22:00", end: "07:00", timezone: Europe/Rome, holidays: IT, everyone: true'
    Tocsin(tmp_path).apply(f"quiet_hours: [{{name: Rest, {window}}}]")
    make_webhook(http_receiver)
    clock.shift(timedelta(days=2))  # noon on Epiphany
    report(failure := run())
    check()
    reason = "on Epiphany, until Thu 07 Jan 07:00 Europe/Rome"
    assert reason in Api().get("explain", workflow="load_orders").text
    assert QuietHours.objects.get().outlook == "In force now; ends tomorrow at 07:00 (Europe/Rome)"
    for minutes, messages in [(17 * 60 + 59, []), (2, [[failure["run_id"]]])]:
        clock.shift(timedelta(minutes=minutes))
        deliver()
        assert heard(http_receiver) == messages


def test_the_outlook_names_a_holiday_that_comes_before_the_window(clock):
    hours = QuietHours(days=["sat"], start=time(), end=time(), holidays=["IT"])
    assert hours.outlook == "Starts on Wednesday at 00:00 and ends on Thursday at 00:00"
    assert hours.in_words.endswith("and all day on holidays (IT)")
