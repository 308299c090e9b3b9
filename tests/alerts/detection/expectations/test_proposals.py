import random
from datetime import UTC, datetime, timedelta

import pytest

from alerts.detection.expectations.proposals import PastRun, propose
from alerts.detection.expectations.schedules import read_schedule

START = datetime(2027, 3, 10, tzinfo=UTC)  # daily histories cross a change of the clocks
MINUTE = timedelta(minutes=1)


def history(schedule, zone="UTC", count=40, unheard=timedelta()):
    chance, timetable, due, runs = random.Random(1), read_schedule(schedule, zone), START, []
    for _ in range(count):
        due = timetable.next_due(due, None)
        runs.append(
            PastRun(due + timedelta(seconds=chance.uniform(1, 40)), unheard, chance.uniform(9, 12) * MINUTE)
        )
    return runs


@pytest.mark.parametrize(
    ("schedule", "zone"),
    [
        ("0 4 * * *", "Europe/Rome"),
        ("0 4 * * *", "UTC"),
        ("30 6 * * 1-5", "Europe/Rome"),
        ("15 23 * * 0", "Europe/Rome"),
        ("0 7 * * 1,4", "Europe/Rome"),
        ("0 5 1 * *", "Europe/Rome"),
        ("*/15 * * * *", "Europe/Rome"),
        ("10 */6 * * *", "Europe/Rome"),
        ("7 * * * *", "Europe/Rome"),
        ("every 47m", "Europe/Rome"),
        ("every 3d", "Europe/Rome"),
    ],
)
def test_the_schedule_behind_a_history_is_found(schedule, zone):
    proposal = propose(history(schedule, zone), ["Europe/Rome", "UTC"])
    assert (proposal["schedule"], proposal["timezone"]) == (schedule, zone)


def test_a_missed_run_a_manual_one_and_a_hang_do_not_change_the_proposal():
    runs = history("0 4 * * *")
    runs[7] = PastRun(runs[7].start + 400 * MINUTE, timedelta(), 300 * MINUTE)
    assert propose(runs, ["UTC"]) == {
        "schedule": "0 4 * * *",
        "timezone": "UTC",
        "grace": 5 * MINUTE,
        "longest": 30 * MINUTE,
        "shortest": 2 * MINUTE,
    }


def test_the_grace_covers_a_run_that_is_reported_only_at_its_end():
    assert propose(history("0 4 * * *", unheard=12 * MINUTE), ["UTC"])["grace"] == 20 * MINUTE


def test_few_or_irregular_runs_get_no_schedule():
    assert propose(history("0 4 * * *", count=4), ["UTC"]) == {}
    chance = random.Random(2)
    runs = [PastRun(START + chance.uniform(0, 40_000) * MINUTE, timedelta(), MINUTE) for _ in range(30)]
    assert set(propose(runs, ["UTC"])) == {"longest", "shortest"}
