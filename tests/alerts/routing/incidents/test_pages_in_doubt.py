"""A page that got no answer may be open at the pager, or may never have got there."""

from datetime import time, timedelta

import pytest
from django.utils import timezone

from alerts.incidents.alerts.models import Mute
from alerts.routing.incidents import actions
from channels.provider import Outcome, Result
from deliveries.attempt import carry_out
from deliveries.claim import claim
from deliveries.models import QuietHours
from deliveries.record import record
from deliveries.release import release
from tests.support.factories import deliver, report, run
from tests.support.incidents import Team, incident_of


@pytest.fixture
def team(db, http_receiver, clock):
    return Team(http_receiver, "load_orders")


def claimed():
    report(run())
    release(timezone.now())
    return claim(10, timezone.now())


def wait(clock, *seconds):
    for length in seconds:
        clock.shift(timedelta(seconds=length))
        deliver()


def mute():
    now = timezone.now()
    Mute.objects.create(name="Deploy", assets=["*"], start=now, end=now + timedelta(hours=1))


def quiet_hours():
    now = timezone.now()
    QuietHours.objects.create(name="Night", start=time(now.hour), end=time(now.hour + 1), everyone=True)


@pytest.mark.parametrize("worker", ["dies", "times out"])
def test_it_closes_if_someone_resolves_the_incident_before_the_answer_is_due(team, clock, worker):
    attempts = claimed()
    for attempt in attempts:
        carry_out(*attempt)
    actions.resolve([incident_of().pk], "ana@example.com")
    if worker == "times out":
        timeout = Outcome(Result.RETRY, "No answer", in_doubt=True)
        record([(attempt, timeout) for attempt, _ in attempts], timezone.now())
    wait(clock, 21, 10, 10)

    assert team.actions == ["trigger", "resolve"]
    assert team.chat_subjects == ["Resolved - load_orders failed"]


@pytest.mark.parametrize("hold", [mute, quiet_hours])
@pytest.mark.parametrize("is_held_first", [True, False])
def test_it_closes_if_the_job_recovers_while_its_retry_is_held(team, clock, hold, is_held_first):
    for attempt in claimed():
        carry_out(*attempt)
    hold()
    wait(clock, 21, *[10] * is_held_first)
    report(run(status="successful"))
    wait(clock, 10, 10, 3600, 10, 10)

    assert (team.pages, team.open_pages) == (["load_orders"], [])


@pytest.mark.parametrize("hold", [mute, quiet_hours])
def test_it_is_sent_after_a_hold_if_its_worker_died_before_sending_it(team, clock, hold):
    claimed()
    hold()
    wait(clock, 21, 10, 3600, 10, 10)

    assert team.open_pages == ["triggered"]
    assert len(team.chat_subjects) == len(team.hooked()) == 1
