"""What each provider's answers mean."""

from datetime import timedelta

import pytest

from channels.provider import Result
from channels.replies import parse_pause
from tests.support.messages import NOW, message


@pytest.mark.parametrize(
    ("key", "status", "body", "result"),
    [
        ("slack", 200, "ok", Result.SENT),
        ("slack", 200, {"success": True}, Result.SENT),
        ("slack", 200, "<html>Sign in</html>", Result.DEAD),
        ("slack", 200, {"ok": False}, Result.DEAD),
        ("slack", 302, "", Result.DEAD),
        ("slack", 400, "invalid_blocks", Result.BAD_PAYLOAD),
        ("slack", 400, "invalid_token", Result.DEAD),
        ("slack", 400, "user_not_found", Result.DEAD),
        ("slack", 404, "no_service", Result.DEAD),
        ("slack", 500, "rollup_error", Result.RETRY),
        ("discord", 204, "", Result.SENT),
        ("discord", 400, {"code": 50035, "message": "Invalid Form Body"}, Result.BAD_PAYLOAD),
        ("discord", 400, {"code": 220001, "message": "Needs a thread"}, Result.DEAD),
        ("discord", 400, {"code": ["odd"]}, Result.BAD_PAYLOAD),
        ("discord", 401, {"code": 50027}, Result.DEAD),
        ("discord", 404, {"code": 10015}, Result.DEAD),
        ("google_chat", 200, {"name": "spaces/A/messages/B"}, Result.SENT),
        ("google_chat", 400, {"error": {"message": "Invalid JSON payload"}}, Result.BAD_PAYLOAD),
        ("google_chat", 400, {"error": {"message": "API key not valid."}}, Result.DEAD),
        ("google_chat", 403, {"code": 403}, Result.DEAD),
        ("teams", 202, "", Result.SENT),
        ("teams", 400, {"error": {"code": "WorkflowTriggerIsNotEnabled"}}, Result.DEAD),
        ("teams", 400, {"error": {"code": "InvalidRequestContent"}}, Result.BAD_PAYLOAD),
        ("teams", 401, {"error": {"code": "DirectApiAuthorizationRequired"}}, Result.DEAD),
        ("teams", 413, "", Result.BAD_PAYLOAD),
        ("webhook", 204, "", Result.SENT),
        ("webhook", 299, b"\xff\xfe", Result.SENT),
        ("webhook", 400, "", Result.RETRY),
        ("webhook", 404, "", Result.RETRY),
        ("pagerduty", 202, {"status": "success"}, Result.SENT),
        ("pagerduty", 400, {"status": "invalid event", "errors": ["'summary' is too long"]}, Result.REJECTED),
        ("pagerduty", 400, "Invalid routing key", Result.DEAD),
    ],
)
def test_an_answer_is_classified(key, status, body, result, line_to):
    line = line_to(key)
    line.receiver.answer("*", status=status, body=body)
    assert line.send(message()).result is result


@pytest.mark.parametrize(
    ("key", "answer", "reason"),
    [
        ("slack", {}, "Slack answered 200 OK: ok"),
        ("discord", {"body": {"id": "123", "embeds": []}}, "Discord posted it as message 123"),
        ("google_chat", {"body": {"name": "spaces/A/messages/B"}}, "Google Chat posted it as message B"),
        ("teams", {"status": 202, "body": ""}, "Microsoft Teams answered 202 Accepted. Only the workflow's"),
        (
            "webhook",
            {"status": 502, "body": "<html><title>Down</title>…", "headers": {"Content-Type": "text/html"}},
            "Webhook answered 502 Bad Gateway: Down",
        ),
    ],
)
def test_the_reason_gives_the_real_answer(key, answer, reason, line_to):
    line = line_to(key)
    line.receiver.answer("*", **answer)
    assert line.send(message()).reason.startswith(reason)


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("30", 30),
        (2.5, 2.5),
        ("-5", 1),
        ("1e99", 3600),
        ("inf", 3600),
        ("Sat, 02 Jan 2027 02:05:10 GMT", 120),
        ("Sat Jan  2 02:05:10 2027", 120),
        ("Sat, 02 Jan 1999 02:05:10 GMT", 1),
        *((unreadable, None) for unreadable in ("nan", "soon", "", None, "Sat, 99 Jan 2027 02:05:10 GMT")),
    ],
)
def test_a_pause_is_read_and_clamped(value, seconds, time_machine):
    time_machine.move_to(NOW, tick=False)
    assert parse_pause(value) == (seconds and timedelta(seconds=seconds))


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [
        ({"status": 429, "body": {"retry_after": 6.5}, "headers": {"Retry-After": "6"}}, 6.5),
        ({"headers": {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset-After": "4"}}, 4),
        ({"headers": {"X-RateLimit-Remaining": "3", "X-RateLimit-Reset-After": "4"}}, None),
    ],
)
def test_discord_is_left_alone_for_as_long_as_it_asks(answer, seconds, line_to):
    line = line_to("discord")
    line.receiver.answer("*", **answer)
    assert line.send(message()).pause == (seconds and timedelta(seconds=seconds))
