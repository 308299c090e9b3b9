"""Which incident follows which, as time passes and people act."""

from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.incidents.causes import bearing
from alerts.incidents.causes.models import Change, Follower
from alerts.incidents.causes.regroup import regroup
from alerts.routing.incidents import actions
from tests.support.causes import DOWN, chain, incidents, ran
from tests.support.factories import report, run
from tests.support.incidents import incident_of

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
ANA = "ana@example.com"


def causes():
    regroup()
    return dict(Follower.objects.values_list("incident__asset__name", "cause__asset__name"))


@pytest.fixture
def after(clock):
    def after(hours, *runs):
        clock.shift(timedelta(hours=hours))
        report(*runs)
        return causes()

    return after


def test_a_late_cause_takes_over_a_whole_chain():
    chain("extract", "load", "report")
    report(ran("load", 60), ran("report", 120))
    assert causes() == {"report": "load"}
    report(ran("extract", 0))
    assert causes() == {"load": "extract", "report": "extract"}


def test_the_attempts_of_a_run_share_its_followers(after):
    chain("extract", "load")
    chain("extract", "report")
    for attempt, follower in enumerate(["load", "report"], start=1):
        after(1, run("extract", run_id="nightly", attempt=attempt))
        after(1, run(follower))
    assert incidents() == [("extract", []), ("extract", ["load", "report"])]


def test_a_job_that_was_failing_already_follows_nothing_until_its_error_changes(after):
    chain("extract", "load")
    after(0, run("load", error="Disk full"))
    after(1, run("extract"))
    assert after(1, run("load", error="Disk full")) == {}
    assert after(1, run("load", error="No rows")) == {"load": "extract"}


def test_followers_stay_with_a_cause_that_lasts_for_days_but_new_failures_do_not_join(after):
    chain("extract", "load")
    chain("extract", "report")
    for _ in range(3):
        after(1, run("extract"))
        for _ in range(3):
            assert after(7, run("load"), run("report", "successful")) == {"load": "extract"}
    after(1, run("extract"))
    assert after(1, run("report")) == {"load": "extract"}


def test_a_repeat_stays_with_an_outage_that_is_not_over(after):
    after(0, run("a", error=DOWN))
    after(0.1, run("b", error=DOWN))
    assert after(1, run("b", error=DOWN)) == after(0.1, run("a", error=DOWN)) == {"b": "a"}
    after(1, run("a", "successful"))
    assert after(1, run("b", error=DOWN)) == {}


def test_a_follower_that_fails_after_its_cause_recovered_is_on_its_own(after):
    chain("extract", "load", "report")
    for name in ("extract", "load", "report"):
        after(1, run(name))
    assert after(1, run("extract", "successful")) == {"load": "extract", "report": "extract"}
    assert after(1, run("report")) == {"load": "extract"}
    assert after(1, run("load")) == {}


def test_a_cause_that_was_resolved_by_hand_explains_nothing_afterwards(after):
    chain("extract", "load")
    after(0, run("extract"))
    actions.resolve([incident_of("extract").pk], ANA)
    assert after(1, run("load")) == {}
    assert after(0.05, run("extract", "successful")) == {}


def test_a_detached_incident_has_no_cause_in_messages_and_takes_its_own_followers_along(after):
    chain("extract", "load", "report")
    for name in ("extract", "load", "report"):
        after(1, run(name))
    actions.detach([incident_of("load").pk], ANA)
    assert (causes(), incidents()) == ({"report": "load"}, [("extract", []), ("load", ["report"])])
    assert after(1, run("load")) == {"report": "load"}
    assert ("extract", []) in incidents()


def test_an_incident_that_leaves_its_cause_takes_along_those_that_came_through_it(after):
    chain("extract", "load", "report")
    after(0, run("load", error="Disk full"))
    after(1, run("report"))
    after(1, run("extract"))
    assert after(1, run("load", error="No rows")) == {"load": "extract", "report": "extract"}
    assert after(1, run("load", error="Disk full")) == {"report": "load"}


def test_an_earlier_storm_is_not_reread(after):
    chain("extract", "load")
    after(0, *(run("extract") for _ in range(300)))
    assert after(1, run("load")) == {"load": "extract"}
    assert len(bearing.alerts_bearing_on(timezone.now())) == 6


def test_resolving_regroups_only_from_the_first_alert_that_follows_it():
    chain("extract", "load", "report")
    report(ran("alone", 0), ran("extract", 10), ran("load", 60), ran("report", 120))
    assert causes() == {"load": "extract", "report": "extract"}
    actions.resolve([incident_of("alone").pk], ANA)
    assert not Change.objects.exists()
    first_follower = incident_of("report").alerts.get()
    actions.resolve([incident_of("load").pk], ANA)
    assert Change.objects.get().since == first_follower.occurred_at
