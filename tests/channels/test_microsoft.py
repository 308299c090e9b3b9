from datetime import timedelta
from urllib.parse import parse_qsl

import pytest
from aiosmtpd.smtp import SMTP

from channels.provider import Result
from channels.providers.email import installation_server, microsoft, provider, smtp
from channels.providers.email.settings import EmailSettings
from tests.support.messages import message
from tests.support.microsoft import EXPIRED_SECRET, MAILBOX, Exchange, issued, token
from tests.support.receivers import Answer

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")
APPLICATION = {"tenant_id": "example.com", "client_id": "0042", "password": "s3cr3t~+/"}


@pytest.fixture
def entra(http_receiver, monkeypatch):
    monkeypatch.setattr(microsoft, "AUTHORITY", http_receiver.url().rstrip("/"))
    monkeypatch.setattr(microsoft, "_tokens", {})
    http_receiver.answer("example.com/oauth2/v2.0/token", *map(issued, (1, 2, 3)))
    return http_receiver


@pytest.fixture
def exchange(entra, trusted_certificate, monkeypatch):
    monkeypatch.setattr(SMTP, "line_length_limit", 12_288)  # RFC 4954's, for a login
    with Exchange() as server:
        yield server


def send(exchange):
    settings = EmailSettings(**exchange.channel_settings | APPLICATION)
    return provider.send(settings, message(address="ana@example.com"))


def test_one_token_serves_until_shortly_before_it_expires(exchange, entra, clock):
    assert [send(exchange).result for _ in range(2)] == [Result.SENT] * 2
    [asked] = entra.requests
    assert dict(parse_qsl(asked.body.decode())) == {
        "grant_type": "client_credentials",
        "client_id": "0042",
        "client_secret": "s3cr3t~+/",
        "scope": "https://outlook.office365.com/.default",
    }
    clock.shift(timedelta(minutes=56))
    exchange.accepted = token(2)
    assert send(exchange).result is Result.SENT


def test_a_withdrawn_token_is_replaced_and_a_refused_new_one_is_the_channels_fault(exchange):
    send(exchange)
    exchange.accepted = token(3)
    withdrawn, refused, mended = (send(exchange) for _ in range(3))
    assert (withdrawn.result, refused.result, mended.result) == (Result.RETRY, Result.DEAD, Result.SENT)
    assert refused.reason == "127.0.0.1 refused the access token: 535 5.7.3 Authentication unsuccessful"


@pytest.mark.parametrize(
    ("answer", "result", "words"),
    [
        (EXPIRED_SECRET, Result.DEAD, "secret keys are expired"),
        (Answer(status=503), Result.RETRY, "503 Service Unavailable"),
        (Answer(body={"access_token": "s3cr3t"}), Result.RETRY, "could not be understood"),
        (Answer(reset=True), Result.RETRY, "No answer"),
    ],
)
def test_without_a_token_no_mail_leaves_and_the_log_says_why(exchange, entra, answer, result, words):
    entra.answer("example.com/oauth2/v2.0/token", answer)
    outcome = send(exchange)
    assert (outcome.result, outcome.in_doubt, exchange.messages) == (result, False, [])
    assert words in outcome.reason
    assert "s3cr3t" not in outcome.reason


def test_the_installations_server_signs_in_the_same_way(exchange, entra, settings):
    login = f"{MAILBOX.replace('@', '%40')}:s3cr3t"
    settings.EMAIL_URL = f"smtp+tls://{login}@127.0.0.1:{exchange.port}?tenant_id=example.com&client_id=0042"
    assert smtp.login_fault(installation_server()) == ""
    assert provider.send(EmailSettings(), message(address="ana@example.com")).result is Result.SENT
    assert b"client_id=0042&" in entra.requests[0].body


def test_half_an_application_is_refused():
    with pytest.raises(ValueError, match="needs a tenant ID, a client ID"):
        EmailSettings(host="smtp.example.com", username=MAILBOX, password="s3cr3t", tenant_id="example.com")
