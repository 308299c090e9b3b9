"""Calling Slack's Web API, which reports most failures as 200 with `ok: false`."""

from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import orjson

from channels.chat import Json
from channels.network import client
from channels.network.client import Timeouts
from channels.network.errors import NetworkError
from channels.posting import FORM_HEADERS, JSON_HEADERS
from channels.provider import Outcome, Result
from channels.providers.slack_bot.settings import SlackBotSettings
from channels.replies import describe, parse_pause, quote, unreachable, usual_result

_RESULTS = {
    error: result
    for result, errors in {
        Result.RETRY: "ratelimited rate_limited message_limit_exceeded internal_error fatal_error "
        "service_unavailable request_timeout team_added_to_org update_failed",
        Result.BAD_PAYLOAD: "invalid_blocks invalid_blocks_format msg_blocks_too_long msg_too_long no_text",
        # These are about one earlier message. The channel itself works.
        Result.REJECTED: "message_not_found cant_update_message edit_window_closed thread_not_found "
        "invalid_thread_ts cannot_reply_to_message restricted_action_thread_locked "
        "restricted_action_non_threadable_channel",
    }.items()
    for error in errors.split()
}
_PARTLY_DONE = ("internal_error", "fatal_error")
_ADVICE = {
    "not_in_channel": "Invite the app to the channel",
    "channel_not_found": "Check the channel, and invite the app if it is private",
    "missing_scope": "Give the app the scope chat:write",
}


class SlackAnswer(NamedTuple):
    outcome: Outcome
    fields: Json


def call(
    settings: SlackBotSettings,
    method: str,
    arguments: Json,
    content: str,
    timeouts: Timeouts,
    *,
    as_form: bool = False,
) -> SlackAnswer:
    """Methods that only read take no JSON, and are called `as_form`."""
    base = urlsplit(settings.url)
    try:
        reply = client.request(
            "POST",
            base._replace(path=f"{base.path.rstrip('/')}/{method}").geturl(),
            body=urlencode(arguments).encode() if as_form else orjson.dumps(arguments),
            headers={
                **(FORM_HEADERS if as_form else JSON_HEADERS),
                "Authorization": f"Bearer {settings.token}",
            },
            timeouts=timeouts,
        )
    except NetworkError as error:
        return SlackAnswer(unreachable(error, content), {})
    fields = reply.fields
    if reply.ok and fields.get("ok"):
        return SlackAnswer(Outcome(Result.SENT, f"Slack accepted {method}", content), fields)
    code = str(fields.get("error", ""))
    if reply.ok and code:
        result, words = _RESULTS.get(code, Result.DEAD), quote(code, settings)
    else:  # any web page answers 200
        result, words = Result.DEAD if reply.ok else usual_result(reply.status), describe(reply, settings)
    reason = ". ".join(filter(None, [f"Slack answered {words}", _ADVICE.get(code)]))
    pause = parse_pause(reply.headers.get("Retry-After"))
    return SlackAnswer(Outcome(result, reason, content, pause, in_doubt=code in _PARTLY_DONE), fields)
