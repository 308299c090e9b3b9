"""What Slack posts when a button is pressed (https://docs.slack.dev/authentication/verifying-requests-from-slack)."""

import hmac
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import parse_qs

import orjson

from channels.providers.slack_bot.payload import ACKNOWLEDGE
from channels.text import cut, one_line

LONGEST_DELAY = timedelta(minutes=5)


class Press(NamedTuple):
    message_id: str
    by: str


def read_press(body: bytes) -> Press | None:
    """A press of Acknowledge. It is only a claim until `is_signed` holds."""
    try:
        payload = orjson.loads(parse_qs(body.decode(), max_num_fields=10)["payload"][0])
        [action], user = payload["actions"], payload["user"]
        if action["action_id"] != ACKNOWLEDGE:
            return None
        name = user.get("username") or user.get("name") or user["id"]
        return Press(one_line(action["value"]), f"{cut(one_line(name), 100)} (Slack)")
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def is_signed(body: bytes, headers: Mapping[str, str], secret: str, now: datetime) -> bool:
    timestamp = headers.get("X-Slack-Request-Timestamp", "")
    if not (secret and timestamp.isdecimal() and len(timestamp) <= 12):
        return False
    if abs(now.timestamp() - int(timestamp)) > LONGEST_DELAY.total_seconds():
        return False
    expected = hmac.digest(secret.encode(), f"v0:{timestamp}:".encode() + body, "sha256").hex()
    return hmac.compare_digest(f"v0={expected}".encode(), headers.get("X-Slack-Signature", "").encode())
