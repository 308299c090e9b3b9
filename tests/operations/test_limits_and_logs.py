import json
import logging
from datetime import timedelta

import pytest

from config.logs import Formatter
from tests.support.factories import Api, run


@pytest.mark.django_db
def test_a_token_over_its_limit_waits_for_the_next_minute_and_others_do_not(settings, clock):
    settings.API_RATE_LIMIT = 2
    busy = Api()
    answers = [busy.post("runs", run()) for _ in range(3)]
    assert [answer.status_code // 100 for answer in answers[:2]] == [2, 2]
    assert answers[2].status_code == 429
    assert Api("viewer").get("alerts").status_code == 200
    clock.shift(timedelta(seconds=int(answers[2]["Retry-After"])))
    assert busy.get("alerts").status_code == 200


@pytest.mark.django_db
def test_the_forms_open_to_visitors_are_limited_by_address(settings, client, clock):
    settings.SIGN_IN_RATE_LIMIT = 2
    assert [client.post("/sign-in/").status_code == 429 for _ in range(2)] == [False, False]
    assert client.post("/password/").status_code == 429
    assert client.post("/sign-in/", REMOTE_ADDR="192.0.2.7").status_code != 429
    assert client.get("/sign-in/").status_code == 200


@pytest.mark.parametrize("log_format", ["plain", "json"])
@pytest.mark.parametrize(
    "text",
    [
        "Internal Server Error: /setup/s3cret/",
        '"GET /password/7/s3cret/ HTTP/1.1" 200',
        "GET /sign-in/?next=%2Fpassword%2F7%2Fs3cret%2F",
        "GET /sso/callback/?code=s3cret&state=s3cret",
        "Cannot connect to redis://:p@s3cret@cache:6379/0",
        "POST https://example.com/services/s3cret failed",
        "Authorization: Bearer s3cret",
        "Bad key the-s3cret-key",
    ],
)
def test_no_secret_reaches_a_log(monkeypatch, log_format, text):
    monkeypatch.setenv("TOCSIN_LOG_FORMAT", log_format)
    monkeypatch.setenv("TOCSIN_ENCRYPTION_KEYS", "another-key,the-s3cret-key")
    error = ValueError(text)
    line = Formatter().format(logging.LogRecord("x", 40, "", 0, "%s", (text,), (ValueError, error, None)))
    assert "s3cret" not in line
    assert line.count(text[:4]) == 2
    if log_format == "json":
        assert json.loads(line)["level"] == "ERROR"
