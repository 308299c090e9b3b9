"""Slack's Web API on loopback."""

import time
from datetime import timedelta

from tests.support.factories import check, deliver, make_channel, report, subscribe
from tests.support.presses import signed_press
from tests.support.receivers import Answer

SECRET = "the-apps-signing-secret"
POSTED = [Answer(body={"ok": True, "channel": "C1", "ts": f"{n}.000100"}) for n in range(1, 20)]


class Slack:
    def __init__(self, receiver, clock):
        self.receiver, self._clock = receiver, clock
        receiver.answer("api/chat.postMessage", *POSTED)
        receiver.answer("api/chat.update", body={"ok": True})
        self.channel = make_channel(
            "room",
            "slack_bot",
            url=receiver.url("api"),
            token="xoxb-1",
            channel="#data",
            signing_secret=SECRET,
        )
        for workflow in ("load_orders", "load_users"):
            subscribe(workflow, self.channel)

    def hear(self, *runs):
        report(*runs)
        check()
        self.settle()

    def settle(self, seconds=2):
        for _ in range(3):  # the channel takes a request a second
            self._clock.shift(timedelta(seconds=seconds))
            deliver()

    @property
    def posts(self):
        return [request.json for request in self.receiver.requests_to("api/chat.postMessage")]

    @property
    def updates(self):
        return [request.json for request in self.receiver.requests_to("api/chat.update")]

    @property
    def threads(self):
        return [post.get("thread_ts") for post in self.posts]

    @property
    def private_answers(self):
        return [request.json for request in self.receiver.requests_to("api/chat.postEphemeral")]


def button(payload, action_id="acknowledge"):
    buttons = [one for block in payload["blocks"] if block["type"] == "actions" for one in block["elements"]]
    return next((one for one in buttons if one["action_id"] == action_id), None)


def press(client, action, secret=SECRET, age=0, member="U01ANA", at=None, conversation="C1"):
    body, headers = signed_press(action, secret, time.time() - age, member, at or time.time(), conversation)
    return client.post("/slack/actions", body, "application/x-www-form-urlencoded", headers=headers)
