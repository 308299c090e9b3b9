import random
from datetime import UTC, datetime, time, timedelta
from itertools import permutations
from zoneinfo import ZoneInfo

import pytest

from alerts.routing.rotations.duty import Booking, Duty, Plan, duty_at
from alerts.routing.rotations.layers import Layer
from deliveries.days_off import days_off
from deliveries.windows import WEEKDAYS
from tests.support.rotations import utc

WEEK = ["mon", "tue", "wed", "thu", "fri"]


def layer(people="abc", zone="UTC", **keys):
    return Layer.read({"people": people, "start": "2027-01-04 09:00", "every": "7d", **keys}, zone)


def booking(person, start, end, instead_of=""):
    return Booking(utc(f"2027-01-{start}"), utc(f"2027-01-{end}"), person, instead_of)


def on(plan, *moments, gone=()):
    return " ".join("".join(duty_at(plan, utc(f"2027-{at}"), gone)[0].people) or "-" for at in moments)


def test_a_hand_over_keeps_its_local_hour_through_both_clock_changes():
    plan = Plan([layer(zone="Europe/Rome")])
    assert on(plan, "03-22 07:59", "03-22 08:00", "03-29 06:59", "03-29 07:00") == "b c c a"
    assert on(plan, "10-25 06:59", "10-25 07:00", "11-01 07:59", "11-01 08:00") == "c a a b"


def test_weekends_and_holidays_use_up_no_turns():
    plan = Plan([layer(every="1d", days=WEEK, holidays=["IT"])])
    assert on(plan, *(f"01-{day:02} 12:00" for day in range(4, 14))) == "a b - c a - - b c a"


def test_a_later_layer_wins_in_its_own_hours_and_zone():
    plan = Plan([layer("ab"), layer("xy", timezone="Asia/Tokyo", hours="09:00-17:00")])
    assert on(plan, "01-04 23:59", "01-05 00:00", "01-05 07:59", "01-05 08:00", "01-12 01:00") == "a x x a y"


def test_an_override_across_several_shifts_leaves_the_gaps_but_a_short_one_fills_its_gap():
    overrides = [booking("x", "05 00:00", "08 00:00"), booking("y", "08 12:00", "11 09:00")]
    plan = Plan([layer(hours="09:00-17:00", days=WEEK)], overrides=overrides)
    assert on(plan, "01-05 08:00", "01-05 09:00", "01-05 20:00", "01-07 16:00", "01-07 17:00") == "- x - x -"
    assert on(plan, "01-08 11:00", "01-08 12:00", "01-09 12:00", "01-11 09:00") == "a y y b"


def test_overrides_come_in_any_order():
    overrides = [
        booking("x", "05 00:00", "09 00:00"),
        booking("y", "06 00:00", "07 00:00"),
        booking("z", "06 00:00", "06 12:00"),
        booking("w", "08 00:00", "10 00:00", instead_of="x"),
    ]
    moments = ["01-05 06:00", "01-06 06:00", "01-06 18:00", "01-07 06:00", "01-08 06:00", "01-09 06:00"]
    assert {on(Plan([layer()], overrides=o), *moments) for o in permutations(overrides)} == {"x z y x w a"}


def test_a_swap_exchanges_turns_and_a_day_can_be_taken_back():
    swap = [booking("b", "04 00:00", "25 00:00", "a"), booking("a", "04 00:00", "25 00:00", "b")]
    assert on(Plan([layer()], overrides=swap), "01-05 00:00", "01-12 00:00", "01-19 00:00") == "b a c"
    back = [swap[0], booking("a", "06 00:00", "07 00:00", "b")]
    assert on(Plan([layer()], overrides=back), "01-05 12:00", "01-06 12:00") == "b a"


def test_the_backup_is_not_whoever_is_being_covered_for_and_a_leaver_falls_to_the_next():
    plan, at = Plan([layer()], overrides=[booking("b", "05 00:00", "06 00:00")]), utc("2027-01-05 12:00")
    assert duty_at(plan, at)[0] == Duty(("b",), backup="c", covered=("a",))
    assert duty_at(Plan([layer()]), at, gone="a")[0] == Duty(("b",), backup="c", gone=("a",))
    assert duty_at(Plan([layer()]), at, gone="abc")[0] == Duty(gone=("a",))


def minute_by_minute(one, end):
    """Walks the wall clock. Its times avoid the hour that a clock change skips or repeats."""
    moment, handover, worked, turn = one.start.replace(tzinfo=one.zone).astimezone(UTC), one.start, True, -1
    opens, closes = one.hours or (one.start.time(),) * 2
    while moment < end:
        wall = moment.astimezone(one.zone).replace(tzinfo=None)
        if wall >= handover:
            handover, worked = handover + one.every, False
        day = wall.date() - timedelta(days=wall.time() < opens)
        inside = opens <= wall.time() < closes if opens < closes else not closes <= wall.time() < opens
        inside &= (not one.days or list(WEEKDAYS)[day.weekday()] in one.days) and day not in one.holidays
        if inside and not worked:
            worked, turn = True, turn + 1
        yield moment, (one.people[turn % len(one.people)],) if inside else ()
        moment += timedelta(minutes=1)


@pytest.mark.parametrize("seed", range(10))
def test_it_agrees_with_a_walk_through_every_minute(seed):
    chance = random.Random(seed)
    zone, change = [
        ("Europe/Rome", "2027-03-28"),
        ("America/New_York", "2027-11-07"),
        ("Australia/Lord_Howe", "2027-04-04"),
        ("Asia/Kathmandu", "2027-01-10"),
        ("Europe/London", "2027-10-31"),
    ][seed % 5]
    change = datetime.fromisoformat(change)

    def clock():
        return time(chance.choice([4, 7, 9, 11, 16, 18, 23]), chance.choice([0, 15, 30]))

    layers = [
        Layer(
            tuple(people),
            datetime.combine(change - timedelta(days=chance.randint(3, 6)), clock()),
            timedelta(hours=chance.choice([12, 24, 24, 48, 168])),
            ZoneInfo(zone),
            chance.choice([None, (clock(), clock())]),
            frozenset(chance.sample(list(WEEKDAYS), chance.choice([0, 2, 5]))),
            days_off([f"{change + timedelta(days=chance.randint(-3, 3)):%F}"] * chance.randint(0, 1)),
        )
        for people in ("abc", "xy")
    ]
    end = change.replace(tzinfo=UTC) + timedelta(days=5)
    below, above = (dict(minute_by_minute(one, end)) for one in layers)
    plan, until, duty = Plan(layers), min(below), None
    for moment, people in below.items():
        if moment >= until or chance.random() < 0.01:  # so `until` is held to its word too
            duty, until = duty_at(plan, moment)
        assert duty.people == (above.get(moment) or people), moment
