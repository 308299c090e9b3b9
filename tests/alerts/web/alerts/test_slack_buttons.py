"""Who may press Slack's buttons, and what a press does."""

import time
from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.incidents.causes.models import note_change
from alerts.routing.incidents import actions
from deliveries.models import QuietHours
from tests.support.channels import strings
from tests.support.factories import make_user, report, run
from tests.support.incidents import incident_of
from tests.support.slack import Slack, button, press

pytestmark = pytest.mark.one_database


@pytest.fixture
def slack(db, http_receiver, clock):
    slack = Slack(http_receiver, clock)
    slack.hear(run())
    return slack


def timeline():
    return list(incident_of().activities.order_by("id").values_list("action", "by"))


def member(slack, **fields):
    user = {
        "id": "U01ANA",
        "team_id": "T1",
        "is_email_confirmed": True,
        "profile": {"email": "Ana@example.com"},
    }
    slack.receiver.answer("api/users.info", body={"ok": True, "user": user | fields})


def test_each_button_acts_once_as_its_user_and_the_message_shows_it(slack, client):
    ana, ben = make_user(slack_id="U01ANA").email, make_user("ben@example.com", slack_id="U01BEN").email
    QuietHours.objects.create(name="noon", start="11:00", end="13:00", timezone="UTC", everyone=True)
    shown = []
    for name, who in (("acknowledge", "U01ANA"), ("take", "U01BEN"), ("resolve", "U01ANA")):
        action = button((slack.updates or slack.posts)[-1], name)
        assert [press(client, action, member=who).status_code for _ in range(2)] == [200, 200]
        shown.append(" ".join(strings(slack.updates[-1])))

    assert timeline() == [("acknowledged", ana), ("assigned", ben), ("resolved", ana)]
    assert f"Acknowledged by {ana}" in shown[0]
    assert (ben in shown[0], ben in shown[1]) == (False, True)
    assert f"Resolved by {ana}" in shown[2]
    assert not button(slack.updates[-1], "resolve")


def test_a_press_takes_its_locks_in_order_while_causes_wait_to_be_worked_out(slack, client):
    make_user(slack_id="U01ANA")
    report(run("load_users"))
    note_change(timezone.now())
    press(client, button(slack.posts[0]))
    assert incident_of().state == "acknowledged"


def test_a_press_that_is_sent_again_undoes_nothing(slack, client, clock):
    ana, ben = make_user(slack_id="U01ANA"), make_user("ben@example.com")
    at = time.time()
    press(client, button(slack.posts[0], "take"), at=at)
    assert (incident_of().state, incident_of().assignee) == ("acknowledged", ana)
    clock.shift(timedelta(seconds=5))
    actions.assign([incident_of().pk], ben, ben.email)
    press(client, button(slack.posts[0], "take"), at=at)
    actions.reopen([incident_of().pk], ben.email)
    for name in ("acknowledge", "resolve"):
        press(client, button(slack.posts[0], name), at=at)

    assert (incident_of().state, incident_of().assignee) == ("open", ben)


@pytest.mark.parametrize(
    ("users", "why"),
    [
        ([], "Enter U01ANA as the Slack ID at http"),
        ([{"is_active": False}], "deactivated"),
        ([{"role": "viewer"}], "may not acknowledge"),
        ([{"custom_permissions": []}], "may not acknowledge"),
        ([{}, {"email": "ben@example.com"}], "Several Tocsin users"),
    ],
)
def test_whoever_may_not_answer_is_told_why_in_private(slack, client, users, why):
    for fields in users:
        make_user(slack_id="U01ANA", **fields)
    for name in ("acknowledge", "resolve", "take"):
        assert press(client, button(slack.posts[0], name)).status_code == 200

    assert timeline() == []
    assert [(one["channel"], one["user"], why in one["text"]) for one in slack.private_answers] == 3 * [
        ("C1", "U01ANA", True)
    ]


def test_only_an_email_that_the_workspace_has_confirmed_stands_in_for_a_missing_id(slack, client):
    ana, action = make_user(slack_id="U01OTHER"), button(slack.posts[0])
    member(slack)
    press(client, action)
    ana.slack_id = ""
    ana.save()
    for doubt in ({"is_email_confirmed": False}, {"team_id": "T2"}, {"profile": {}}):
        member(slack, **doubt)
        press(client, action)
    assert timeline() == []

    member(slack)
    press(client, action)
    assert timeline() == [("acknowledged", ana.email)]
    assert slack.receiver.requests_to("api/users.info")[-1].body == b"user=U01ANA"


def test_a_channel_may_let_anyone_acknowledge_and_resolve(slack, client):
    slack.channel.settings = slack.channel.settings.model_copy(update={"anyone_may_answer": True})
    slack.channel.save()
    released = {"type": "button", "action_id": "acknowledge", "value": button(slack.posts[0])["value"]}
    for action in (button(slack.posts[0], "take"), released, button(slack.posts[0], "resolve")):
        press(client, action)

    assert timeline() == [("acknowledged", "ana (Slack)"), ("resolved", "ana (Slack)")]
    assert len(slack.private_answers) == 1


def test_a_direct_message_is_answered_only_with_its_readers_own_permission(slack, client):
    """A direct message goes by a built-in channel that has its bot's settings."""
    direct = slack.channel
    direct.settings = direct.settings.model_copy(update={"channel": "U01ANA", "anyone_may_answer": True})
    direct.built_in = True
    direct.save()
    ana = make_user(role="viewer", slack_id="U01ANA")
    press(client, button(slack.posts[0]), conversation="D1")
    assert (timeline(), [one["channel"] for one in slack.private_answers]) == ([], ["D1"])

    ana.role = "operator"
    ana.save()
    press(client, button(slack.posts[0]), conversation="D1")
    assert timeline() == [("acknowledged", ana.email)]
    assert f"Acknowledged by {ana.email}" in strings(slack.updates[-1])
