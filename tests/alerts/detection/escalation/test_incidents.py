from datetime import timedelta

import pytest

from alerts.routing.escalation.models import Policy
from alerts.routing.incidents import actions
from tests.support.causes import DOWN, chain
from tests.support.escalation import handle, reasons, subjects
from tests.support.factories import check, make_webhook, report, run
from tests.support.incidents import Team, incident_of

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
ANA = "ana@example.com"
MARTS = [f"mart_{number}" for number in range(30)]


@pytest.fixture
def team(http_receiver):
    return Team(http_receiver, "load_orders")


@pytest.fixture
def leads(http_receiver):
    """Only a step reaches them."""
    return Team(http_receiver, name="lead-")


@pytest.fixture
def policy(team, leads):
    steps = [{"after": "30m", "channels": ["lead-pager", "lead-chat"]}]
    policy = Policy.objects.create(name="On call", steps=steps)
    handle(policy_id=policy.pk)
    return policy


def failed(error="Disk full", workflow="load_orders", **fields):
    return run(workflow, error=error, **fields)


def follow(team, policy, *names):
    for name in names:
        chain("load_orders", name)
        team.watch(name)
        handle(name, policy_id=policy.pk)


def test_a_job_that_keeps_failing_escalates_once(policy, leads, after):
    for _ in range(6):
        after(40, failed())
    assert (leads.actions, len(leads.chat_subjects)) == (["trigger"], 1)
    after(0, run(status="successful"))
    assert leads.open_pages == []


def test_a_daily_job_escalates_daily_and_only_when_it_fails(policy, leads, after):
    for day in (1, 2, 3):
        after(23 * 60, failed())
        after(29)
        assert len(leads.pages) == day - 1
        after(31)
        assert (len(leads.pages), len(leads.chat_subjects), leads.open_pages) == (day, day, ["triggered"])
    after(48 * 60)
    after(60)
    assert len(leads.pages) == 3


@pytest.mark.parametrize("has_recipients", [True, False])
@pytest.mark.parametrize("ending", ["undo", "runs out", "different error", "higher severity"])
def test_it_resumes_when_an_acknowledgement_ends(policy, leads, after, ending, has_recipients):
    name = "load_orders" if has_recipients else "unheard"
    handle(name, policy_id=policy.pk)

    def fail(error="Disk full", status="aborted"):
        report(failed(error, name, status=status))
        check()

    fail()
    after(31)
    actions.acknowledge([incident_of(name).pk], ANA, length=timedelta(hours=2))
    fail()
    after(60)
    assert (len(leads.pages), leads.open_pages) == (1, ["acknowledged"])
    {
        "undo": lambda: actions.reopen([incident_of(name).pk], ANA),
        "runs out": lambda: after(60),
        "different error": lambda: fail("Permission denied"),
        "higher severity": lambda: fail(status="failed"),
    }[ending]()
    after(0)
    after(28)
    assert len(leads.pages) == 1
    after(2)
    assert (len(leads.pages), leads.open_pages, len(leads.chat_subjects)) == (2, ["triggered"], 2)
    actions.resolve([incident_of(name).pk], ANA)
    after(1)
    assert leads.open_pages == []


def test_a_reminder_goes_to_those_who_heard_of_an_earlier_alert(policy, team, leads, after):
    policy.remind_every, policy.reminders = timedelta(minutes=45), 1
    policy.save()
    after(0, failed())
    after(31)
    after(5, failed())
    after(10)
    assert [subject.split(":")[0] for subject in leads.chat_subjects] == ["Escalated", "Reminder"]
    assert team.chat_subjects[1].startswith("Reminder:")
    assert team.actions == leads.actions == ["trigger"]


@pytest.mark.parametrize("cause_has_it", [True, False])
def test_thirty_followers_escalate_once_to_the_same_people(policy, team, leads, after, cause_has_it):
    follow(team, policy, *MARTS)
    if not cause_has_it:
        handle()
    after(0, failed(DOWN))
    for turn in range(3):
        after(5, *(failed("No rows", name) for name in MARTS[turn::3]))
    for _ in range(5):
        after(7)
    assert (len(leads.pages), len(leads.chat_subjects)) == (1, 1)
    assert "It has had this step for the same cause" in reasons("skipped")


def test_a_follower_waits_while_its_cause_is_acknowledged_but_another_squads_does_not(
    policy, team, leads, http_receiver, after
):
    make_webhook(http_receiver, "cfo", workflows=())
    finance = Policy.objects.create(name="Finance", steps=[{"after": "30m", "channels": ["cfo"]}])
    follow(team, policy, "ours")
    make_webhook(http_receiver, "off", workflows=["ours"], active=False)  # it hears of neither
    follow(Team(http_receiver, name="finance-"), finance, "theirs")
    after(0, failed(DOWN))
    actions.acknowledge([incident_of().pk], ANA)
    after(5, failed("No rows", "ours"), failed("No rows", "theirs"))
    check()
    after(31)
    after(60)
    assert (leads.pages, leads.chat_subjects, len(subjects("cfo"))) == ([], [], 1)
    actions.detach([incident_of("ours").pk], ANA)
    after(31)
    assert leads.pages == ["ours"]


def test_a_follower_that_outlives_its_cause_escalates_by_itself(policy, team, leads, after):
    follow(team, policy, "report")
    after(0, failed(DOWN))
    after(5, failed("No rows", "report"))
    after(26)
    after(10, run(status="successful"))
    after(10, failed("No rows", "report"))
    after(28)
    assert leads.pages == ["load_orders"]
    after(2)
    assert (leads.pages, leads.open_pages) == (["load_orders", "report"], ["triggered"])
