"""What Slack posts when a button is pressed (https://docs.slack.dev/authentication/verifying-requests-from-slack)."""

import hmac
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from urllib.parse import parse_qs

import orjson

from channels.network.client import Timeouts
from channels.providers.slack_bot.api import call
from channels.providers.slack_bot.payload import Button
from channels.providers.slack_bot.settings import SlackBotSettings
from channels.text import cut, one_line

LONGEST_DELAY = timedelta(minutes=5)
# Slack shows a warning beside a button that is not answered in three seconds.
BRIEFLY = Timeouts(connect=timedelta(seconds=1), read=timedelta(seconds=1.5))


class Press(NamedTuple):
    button: Button
    message_id: str
    at: datetime | None  # the same when Slack sends it again
    member_id: str
    name: str
    team_id: str  # of the workspace that has the app
    enterprise_id: str
    conversation_id: str
    thread_ts: str  # if the message is a reply

    @property
    def by(self) -> str:
        """For the timeline, if no user is behind it."""
        return f"{self.name} (Slack)"


def read_press(body: bytes) -> Press | None:
    """It is only a claim until `is_signed` holds."""
    try:
        payload = orjson.loads(parse_qs(body.decode(), max_num_fields=10)["payload"][0])
        [action], user, message = payload["actions"], payload["user"], payload.get("message") or {}
        team, enterprise, conversation = (
            one_line((payload.get(name) or {}).get("id", "")) for name in ("team", "enterprise", "channel")
        )
        thread_ts = one_line(message.get("thread_ts", ""))
        return Press(
            button=Button(action["action_id"]),
            message_id=one_line(action["value"]),
            at=datetime.fromtimestamp(float(action["action_ts"]), UTC) if "action_ts" in action else None,
            member_id=one_line(user["id"]),
            name=cut(one_line(user.get("username") or user.get("name") or user["id"]), 100),
            team_id=team,
            enterprise_id=enterprise,
            conversation_id=conversation,
            thread_ts="" if thread_ts == message.get("ts") else thread_ts,
        )
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, OSError):
        return None


def is_signed(body: bytes, headers: Mapping[str, str], secret: str, now: datetime) -> bool:
    timestamp = headers.get("X-Slack-Request-Timestamp", "")
    if not (secret and timestamp.isdecimal() and len(timestamp) <= 12):
        return False
    if abs(now.timestamp() - int(timestamp)) > LONGEST_DELAY.total_seconds():
        return False
    expected = hmac.digest(secret.encode(), f"v0:{timestamp}:".encode() + body, "sha256").hex()
    return hmac.compare_digest(f"v0={expected}".encode(), headers.get("X-Slack-Signature", "").encode())


def confirmed_email(settings: SlackBotSettings, press: Press) -> str:
    """Of whoever pressed. Empty unless the app may read it and the app's own organisation vouches for it."""
    answer = call(settings, "users.info", {"user": press.member_id}, "", BRIEFLY, as_form=True)
    try:
        member = answer.fields["user"]
        enterprise_id = (member.get("enterprise_user") or {}).get("enterprise_id")
        # A shared channel has members of other workspaces, whose administrators can confirm any address.
        is_ours = member["team_id"] == press.team_id or (enterprise_id or None) == press.enterprise_id
        return (
            one_line(member["profile"]["email"]).lower() if is_ours and member["is_email_confirmed"] else ""
        )
    except (LookupError, TypeError, AttributeError):
        return ""


def answer_privately(settings: SlackBotSettings, press: Press, words: str) -> None:
    """Only whoever pressed sees it. The words are Tocsin's own, and so are not escaped."""
    place = {"channel": press.conversation_id or settings.channel, "user": press.member_id}
    thread = {"thread_ts": press.thread_ts} if press.thread_ts else {}
    call(settings, "chat.postEphemeral", place | thread | {"text": words}, "", BRIEFLY)
