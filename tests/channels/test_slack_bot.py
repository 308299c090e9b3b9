"""Slack by bot token, against a loopback stand-in. Signatures and blocks are checked by Slack's own SDK."""

import json
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from slack_sdk.models.blocks import Block

from alerts.incidents.alerts.models import Alert
from alerts.routing.incidents import actions
from alerts.routing.raising import acknowledge
from channels.provider import Result
from deliveries.models import QuietHours
from tests.support import provider_limits as limits
from tests.support.builds import build
from tests.support.causes import chain
from tests.support.channels import strings
from tests.support.factories import log_rows, make_user, run
from tests.support.incidents import incident_of
from tests.support.messages import failures, message, traceback
from tests.support.receivers import Answer
from tests.support.rules import make_rule
from tests.support.slack import POSTED, SECRET, Slack, button, press


def refused(error):
    return Answer(body={"ok": False, "error": error})


@pytest.fixture
def slack(db, http_receiver, clock):
    make_user(slack_id="U01ANA")
    return Slack(http_receiver, clock)


def states():
    return list(Alert.objects.order_by("id").values_list("state", flat=True))


def test_repeats_and_the_recovery_go_in_the_thread_and_a_new_incident_starts_another(slack, clock):
    for status in ("failed", "failed", "successful"):
        slack.hear(run(status=status))
    clock.shift(timedelta(minutes=31))
    slack.hear(run())

    assert slack.threads == [None, "1.000100", "1.000100", None]
    assert [post["channel"] for post in slack.posts] == ["#data", "C1", "C1", "#data"]
    assert slack.posts[2]["text"].startswith("Recovered: load_orders failed twice\n\nResolved - 2 Alerts")
    assert [(update["channel"], update["ts"]) for update in slack.updates] == [
        ("C1", "1.000100"),
        ("C1", "2.000100"),
    ]
    assert all("Recovered" in strings(update) and not button(update) for update in slack.updates)
    assert slack.receiver.requests[0].headers["Authorization"] == "Bearer xoxb-1"


def test_a_new_problem_is_not_buried_in_another_ones_thread(slack):
    slack.hear(run())
    slack.hear(run(), run("load_users"))

    places = {post.get("thread_ts"): post["text"] for post in slack.posts[1:]}
    assert "load_orders" in places["1.000100"]
    assert "load_users" in places[None]


def test_news_in_a_thread_shows_in_the_channel_too_and_an_old_thread_is_left(slack, clock):
    slack.hear(run(status="aborted"))
    slack.hear(run())
    slack.hear(run())
    clock.shift(timedelta(days=8))
    slack.hear(run())

    assert slack.threads == [None, "1.000100", "1.000100", None]
    assert [post.get("reply_broadcast") for post in slack.posts] == [None, True, None, None]
    assert not slack.updates


def test_an_incident_that_reopens_keeps_its_thread_and_gets_its_button_back(slack):
    for status in ("failed", "successful", "failed"):
        slack.hear(run(status=status))

    assert slack.threads == [None, "1.000100", "1.000100"]
    assert slack.posts[2]["reply_broadcast"]
    assert [("Recovered" in strings(u), bool(button(u))) for u in slack.updates] == [
        (True, False),
        (False, True),
    ]


def test_a_message_says_who_resolved_its_incident(slack):
    slack.hear(run())
    actions.resolve([incident_of().pk], "ana@example.com")
    slack.settle()

    [update] = slack.updates
    assert {"Resolved by ana@example.com", "load_orders failed (resolved)"} <= set(strings(update))
    assert "recovered" not in json.dumps([update, slack.posts]).lower()


def test_a_follower_joins_its_causes_thread(slack):
    chain("load_orders", "load_users")
    slack.hear(run())
    slack.hear(run(), run("load_users"))

    assert slack.threads == [None, "1.000100"]
    assert "\nCaused by load_orders" in strings(slack.posts[1])


def test_the_message_of_a_batch_says_how_much_of_it_has_recovered(slack):
    slack.hear(run(), run("load_users"))
    slack.hear(run(status="successful"))

    [update] = slack.updates
    assert {"1 of 2 recovered", "load_orders failed (recovered)", "load_users failed"} <= set(strings(update))
    assert button(update)


def test_the_button_acknowledges_the_message_and_its_repeats_and_only_updates_them(slack, client):
    slack.hear(run())
    slack.hear(run())
    slack.hear(run("load_users"))

    assert press(client, button(slack.posts[0])).status_code == 200
    slack.settle()

    assert states() == ["acknowledged", "acknowledged", "open"]
    assert (len(slack.posts), len(slack.updates)) == (
        3,
        3,
    )  # the one that was pressed is also updated at once
    assert all("Acknowledged by ana@example.com" in strings(u) and not button(u) for u in slack.updates)


def test_the_button_covers_later_repeats_and_leaves_a_follower_to_its_own_squad(slack, client):
    chain("load_orders", "load_users")
    slack.hear(run(), run("load_users"))

    press(client, button(slack.posts[0]))
    slack.hear(run())

    assert (incident_of().state, incident_of("load_users").state) == ("acknowledged", "open")
    assert (incident_of().alert_count, len(slack.posts)) == (2, 1)


@pytest.mark.parametrize("fault", [{"secret": "another"}, {"age": 301}, {"age": -400}], ids=str)
def test_a_wrong_or_old_signature_is_refused(fault, slack, client):
    slack.hear(run())

    assert press(client, button(slack.posts[0]), **fault).status_code == 403
    assert states() == ["open"]


def test_a_callback_that_is_unsigned_malformed_or_about_no_message_is_refused(slack, client):
    slack.hear(run())
    action = button(slack.posts[0])
    whole = urlencode({"payload": json.dumps({"user": {"id": "U1"}, "actions": [action]})})

    for body in (whole, "", "payload=[]", "payload={", b"\xff"):
        assert client.post("/slack/actions", body, "application/x-www-form-urlencoded").status_code == 403
    for value in ("unknown", "nul\0", 7):
        assert press(client, action | {"value": value}).status_code == 403
    assert states() == ["open"]


def test_without_a_signing_secret_there_is_no_button(line_to):
    assert button(line_to("slack_bot").payload(message())) is None


def test_a_failed_update_is_retried_before_anything_is_posted(slack):
    slack.hear(run())
    slack.receiver.answer("api/chat.update", Answer(status=503), Answer(body={"ok": True}))
    slack.hear(run(status="successful"))
    slack.settle(10)

    assert (len(slack.updates), slack.threads) == (2, [None, "1.000100"])


def test_the_recovery_is_still_told_when_the_first_message_was_deleted(slack):
    slack.hear(run())
    slack.receiver.answer("api/chat.update", refused("message_not_found"))
    slack.receiver.answer("api/chat.postMessage", refused("thread_not_found"), POSTED[5])
    slack.hear(run(status="successful"))

    assert slack.threads == [None, "1.000100", None]
    assert log_rows("status", "reason")[-1] == (
        "sent",
        "Slack accepted chat.postMessage. "
        "An earlier message was not updated: Slack answered message_not_found",
    )


def test_after_a_move_to_another_slack_channel_repeats_go_there(slack):
    slack.hear(run())
    slack.channel.settings = slack.channel.settings.model_copy(update={"channel": "#new"})
    slack.channel.save()
    slack.hear(run())
    slack.hear(run())

    assert slack.posts[1]["channel"] == "#new"
    assert slack.threads == [None, None, "2.000100"]


def test_quiet_hours_hold_the_recoverys_reply_and_not_a_silent_update(slack):
    slack.hear(run())
    QuietHours.objects.create(name="noon", start="11:00", end="13:00", timezone="UTC", everyone=True)
    acknowledge([Alert.objects.get().pk], "ana@example.com")
    slack.hear(run(status="successful"))

    assert (len(slack.posts), len(slack.updates)) == (1, 1)


@pytest.mark.parametrize(
    ("error", "result"),
    [("invalid_auth", Result.DEAD), ("invalid_blocks", Result.BAD_PAYLOAD), ("ratelimited", Result.RETRY)],
)
def test_a_refusal_inside_a_200_is_no_success(error, result, line_to):
    line = line_to("slack_bot")
    line.receiver.answer("*", refused(error))
    outcome = line.send(message())

    assert (outcome.result, outcome.reason) == (result, f"Slack answered {error}")


@pytest.mark.parametrize("error", ["", traceback()], ids=["short", "long"])
def test_a_storm_with_its_button_is_within_slacks_limits(error, line_to):
    items = failures(90, error)
    items[0].state, items[0].acknowledged_by = "acknowledged", "a" * 254
    line = line_to("slack_bot", signing_secret=SECRET)
    payload = line.payload(message(items))

    limits.slack(line.receiver.requests[0].body)
    assert [Block.parse(block).to_dict()["type"] for block in payload["blocks"][-2:]] == [
        "context",
        "actions",
    ]


@pytest.mark.parametrize(("gets_tables", "taken"), [(True, ["a", "b"]), (False, ["load_orders"])])
def test_the_button_of_a_build_takes_on_the_tables_that_it_stands_for(slack, client, gets_tables, taken):
    if gets_tables:
        make_rule("Tables", ["table"], [{"channel": "room"}], triggers=[{"build_status": ["failed"]}])
    slack.hear(build("load_orders", failed=["a", "b"]))
    [post] = slack.posts
    press(client, button(post))
    slack.settle()
    assert sorted(Alert.objects.filter(state="acknowledged").values_list("asset__name", flat=True)) == taken
    assert "Acknowledged by" in " ".join(strings(slack.updates[-1]))
    assert not button(slack.updates[-1])
