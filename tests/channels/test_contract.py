"""What every provider promises, whatever it speaks. A new provider is tested here without being listed."""

from datetime import timedelta

import pytest

from channels.provider import Result
from channels.registry import providers
from tests.support.channels import PATH, QUERY, ROUTING_KEY
from tests.support.messages import failure, failures, finding, message, traceback
from tests.support.programs import free_port

EVERY = sorted(providers())
POSTING = [key for key in EVERY if not providers()[key].needs_address]
every_provider = pytest.mark.parametrize("key", EVERY)
every_posting_provider = pytest.mark.parametrize("key", POSTING)


def unescaped(text):
    return text.replace("\\_", "_")


def test_the_seven_types_are_registered_and_explain_themselves():
    assert set(EVERY) >= {"email", "slack", "discord", "google_chat", "teams", "webhook", "pagerduty"}
    assert all(provider.description and provider.setup_steps for provider in providers().values())


@every_provider
def test_a_failure_arrives_with_its_name_error_and_link(key, line_to):
    line = line_to(key)
    outcome = line.send(message([failure(name="load_daily_orders", error=traceback())]))

    assert outcome.result is Result.SENT
    assert not outcome.in_doubt
    for text in (unescaped(line.received()), outcome.content):
        assert "load_daily_orders" in text
        assert "KeyError: 'id'" in text
        assert "https://tocsin.example.com/alerts/1/" in text


@every_provider
def test_an_alert_without_a_run_arrives_with_its_title_summary_and_notes(key, line_to):
    line = line_to(key)
    line.send(message([finding(notes=["Failed 4 times in a row"])]))

    for expected in ("not_null_id failed on shop.orders", "12 rows have no id.", "Failed 4 times in a row"):
        assert expected in unescaped(line.received())


@every_provider
def test_a_templates_wording_arrives(key, line_to):
    line = line_to(key)
    line.send(message(subject="Orders are late", body="Call the warehouse"))

    assert "Orders are late" in line.received()
    assert "Call the warehouse" in line.received()


@every_provider
@pytest.mark.parametrize(
    "fields",
    [
        {"topic": "resolved"},
        {"topic": "acknowledged"},
        {"plain": True},
        {"is_test": True},
        {"is_test": True, "items": []},
        {"subject": "nul\0 escape\x1b[31m half\ud800 feed\x0cBcc: x\r\nBcc: eve@example.com"},
        {"items": [failure(error="nul\0 half\ud800")]},
        {"items": [failure(error="", url="")]},
    ],
    ids=ascii,
)
def test_every_kind_of_message_is_sent(key, fields, line_to):
    line = line_to(key)
    outcome = line.send(message(**fields))

    assert outcome.result is Result.SENT
    assert "\0" not in line.received() + outcome.content


@every_provider
def test_the_largest_message_is_sent_and_logged_briefly(key, line_to):
    line = line_to(key)
    count = (
        1
        if line.provider.always_pages
        else min(line.provider.items_per_message(line.settings) or 10_000, 10_000)
    )
    outcome = line.send(message(failures(count)))

    assert outcome.result is Result.SENT
    assert len(outcome.content) <= 64_000


@every_provider
def test_a_private_address_is_refused_by_naming_the_setting(key, line_to, settings):
    line = line_to(key, **({"host": "127.0.0.1", "port": free_port()} if key == "email" else {}))
    settings.ALLOWED_NETWORKS = []
    outcome = line.send(message())

    assert outcome.result is Result.DEAD
    assert "TOCSIN_ALLOWED_NETWORKS" in outcome.reason


@pytest.mark.parametrize("key", sorted(set(POSTING) - {"apprise", "slack_bot"}))  # these build theirs
def test_the_url_is_used_as_given(key, line_to):
    line = line_to(key)
    line.send(message())

    [request] = line.receiver.requests
    assert request.path == PATH
    assert request.query.startswith(QUERY)


@every_posting_provider
@pytest.mark.parametrize("status", [408, 429, 500, 502, 503])
def test_a_passing_fault_is_retried(key, status, line_to):
    line = line_to(key)
    line.receiver.answer("*", status=status, body="try later")
    outcome = line.send(message())

    assert outcome.result is Result.RETRY
    assert str(status) in outcome.reason
    assert "try later" in outcome.reason
    assert len(line.receiver.requests) == 1


@every_posting_provider
def test_a_receiver_that_is_gone_is_dead(key, line_to):
    line = line_to(key)
    line.receiver.answer("*", status=410, body="")
    assert line.send(message()).result is Result.DEAD


@every_posting_provider
def test_retry_after_pauses_the_channel(key, line_to):
    line = line_to(key)
    line.receiver.answer("*", status=429, headers={"Retry-After": "30"})
    assert line.send(message()).pause == timedelta(seconds=30)


@every_posting_provider
def test_a_redirect_is_a_failure_and_is_not_followed(key, line_to):
    line = line_to(key)
    line.receiver.answer("*", status=302, headers={"Location": line.receiver.url("/elsewhere")})
    outcome = line.send(message())

    assert outcome.result is not Result.SENT
    assert "Redirects are not followed" in outcome.reason
    assert len(line.receiver.requests) == 1


@every_posting_provider
def test_a_request_that_gets_no_answer_is_in_doubt_and_not_repeated(key, line_to):
    line = line_to(key)
    line.receiver.answer("*", reset=True)
    outcome = line.send(message())

    assert (outcome.result, outcome.in_doubt) == (Result.RETRY, True)
    assert len(line.receiver.requests) == 1


@every_posting_provider
def test_a_rules_timeout_applies(key, line_to):
    line = line_to(key)
    line.receiver.answer("*", delay=5)
    assert "timed out" in line.send(message(timeouts=[(None, 0.05)])).reason


@every_posting_provider
def test_a_failed_connection_shows_no_secret(key, line_to, caplog, capfd):
    caplog.set_level("DEBUG")
    line = line_to(key, url=f"http://127.0.0.1:{free_port()}{PATH}?{QUERY}")
    outcome = line.send(message())

    assert (outcome.result, outcome.in_doubt) == (Result.RETRY, False)
    assert outcome.reason == "Could not connect to 127.0.0.1: the connection was refused"
    shown = f"{outcome} {caplog.text} {capfd.readouterr()}"
    assert "s3cr3t" not in shown


@every_posting_provider
def test_secrets_that_a_receiver_quotes_back_are_blanked_out(key, line_to):
    line = line_to(key, **({"headers": {"Authorization": "Bearer s3cr3t-token"}} if key == "webhook" else {}))
    own = {"webhook": "bad token s3cr3t-token", "pagerduty": ROUTING_KEY}.get(key, "")
    line.receiver.answer("*", status=500, body=f"Cannot POST {PATH}?{QUERY}, nor s3cr3t-query. {own}" * 50)
    outcome = line.send(message())

    assert "Cannot POST" in outcome.reason
    assert "[secret]" in outcome.reason
    assert "s3cr3t" not in str(outcome)
    assert len(outcome.reason) < 400
