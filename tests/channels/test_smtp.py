"""How a mail gets to the server, and what the server's answers mean."""

import asyncio
import socket

import pytest
from aiosmtpd.smtp import SMTP

from channels.provider import Result
from channels.providers.email import installation_server, provider
from channels.providers.email.settings import EmailSettings
from tests.support.messages import message
from tests.support.receivers import SmtpReceiver

LOGIN = ("ana@example.com", "s3cr3t:p@ss/wörd")
every_mode = pytest.mark.parametrize("security", ["none", "starttls", "tls"])
pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")


def send(receiver=None, address="ana@example.com", **given):
    values = receiver.channel_settings if receiver else {}
    return provider.send(EmailSettings(**values | given), message(address=address))


@every_mode
def test_a_channel_uses_its_own_server(security, trusted_certificate):
    with SmtpReceiver(security, LOGIN) as receiver:
        outcome = send(receiver, from_address="Data alerts <alerts@example.com>")

    assert (outcome.result, outcome.reason) == (Result.SENT, "127.0.0.1 answered 250 OK")
    [mail] = receiver.messages
    assert (mail["From"], mail.sender) == ("Data alerts <alerts@example.com>", "alerts@example.com")


@every_mode
def test_the_installations_server_is_used_and_trusted_wherever_it_is(security, trusted_certificate, settings):
    with SmtpReceiver(security, LOGIN) as receiver:
        settings.EMAIL_URL, settings.ALLOWED_NETWORKS = receiver.url, []
        assert send().result is Result.SENT
    assert len(receiver.messages) == 1


def test_a_server_that_knows_only_the_login_mechanism_is_served(monkeypatch):
    monkeypatch.delattr(SMTP, "auth_PLAIN")
    with SmtpReceiver(login=LOGIN) as receiver:
        assert send(receiver).result is Result.SENT


def test_a_password_is_not_sent_to_a_server_that_offers_no_login(smtp_receiver):
    assert "offers neither PLAIN nor LOGIN" in send(smtp_receiver, username="ana", password="s3cr3t").reason


def test_without_any_server_sending_fails_and_says_so():
    outcome = send()
    assert outcome.result is Result.DEAD
    assert "EMAIL_URL" in outcome.reason


def test_the_installation_may_write_mail_to_a_folder(settings, tmp_path):
    settings.EMAIL_URL = f"filemail:///{tmp_path}"

    assert "not to a mail server" in send().reason
    assert "Subject: Job Failure Alert" in next(tmp_path.iterdir()).read_text()


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_an_untrusted_certificate_gets_no_mail(security):
    with SmtpReceiver(security) as receiver:
        outcome = send(receiver)
    assert outcome.reason.startswith("Could not connect to 127.0.0.1: its certificate is not trusted")
    assert not receiver.messages


def test_starttls_never_falls_back_to_plain_text(smtp_receiver):
    assert "refused STARTTLS" in send(smtp_receiver, security="starttls").reason
    assert not smtp_receiver.messages


@pytest.mark.parametrize("given", [{"password": "wrong-s3cr3t"}, {"username": "", "password": ""}])
def test_a_failed_login_is_the_channels_fault_and_not_the_recipients(given):
    with SmtpReceiver(login=LOGIN) as receiver:
        outcome = send(receiver, **given)
    assert outcome.result is Result.DEAD
    assert "s3cr3t" not in str(outcome)


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        ("550 No such mailbox", Result.REJECTED),
        ("451 Greylisted", Result.RETRY),
        ("552 Too many", Result.RETRY),
    ],
)
def test_a_refused_address_is_named_and_the_others_are_delivered(reply, result, smtp_receiver):
    smtp_receiver.refuse("bo@example.com", reply)
    ana, bo, cy = (send(address=f"{name}@example.com") for name in ("ana", "bo", "cy"))

    assert (ana.result, bo.result, cy.result) == (Result.SENT, result, Result.SENT)
    assert bo.reason == f"127.0.0.1 refused bo@example.com: {reply}"
    assert len(smtp_receiver.messages) == 2


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        ("554 5.7.1 <bo@example.com>: Relay access denied", Result.DEAD),
        ("550 relay not permitted", Result.DEAD),
        ("550 Sender verify failed", Result.DEAD),
        ("553 sorry, that domain isn't in my list of allowed rcpthosts", Result.DEAD),
        ("550 5.7.54 SMTP; Unable to relay recipient in non-accepted domain", Result.DEAD),
        ("550 5.1.0 <a@example.com>: Sender address rejected: User unknown", Result.DEAD),
        ("550 5.1.8 Access denied", Result.DEAD),
        ("554 5.7.1 <bo@example.com>: Recipient address rejected: Access denied", Result.REJECTED),
        ("550 <relay-sender@example.com> is unknown", Result.REJECTED),
    ],
)
def test_a_refusal_of_the_sender_or_the_relay_is_the_channels_fault(reply, result, smtp_receiver):
    smtp_receiver.refuse("ana@example.com", reply)
    assert send().result is result


@pytest.mark.parametrize(
    ("reply", "result"), [("552 Too big", Result.BAD_PAYLOAD), ("451 Later", Result.RETRY)]
)
def test_a_refused_mail_is_classified(reply, result, smtp_receiver):
    smtp_receiver.data_reply = reply
    outcome = send()
    assert (outcome.result, outcome.in_doubt) == (result, False)


@pytest.mark.parametrize("address", ["", "ana", "ana@example.com, bo@example.com", "ana@example.com\r\nDATA"])
def test_a_malformed_address_is_rejected(address, smtp_receiver):
    assert send(address=address).result is Result.REJECTED
    assert not smtp_receiver.messages


def test_a_silent_server_is_given_up_on(settings):
    settings.EMAIL_TIMEOUT = 0.1
    with socket.create_server(("127.0.0.1", 0)) as silent:
        outcome = send(host="127.0.0.1", port=silent.getsockname()[1])
    assert (outcome.result, outcome.in_doubt) == (Result.RETRY, False)
    assert outcome.reason == "No answer from 127.0.0.1: it timed out"


def test_a_server_that_hangs_up_after_the_mail_leaves_it_in_doubt():
    class HangsUp(SmtpReceiver):
        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            server.transport.abort()
            await asyncio.sleep(60)

    with HangsUp() as receiver:
        outcome = send(receiver)
    assert (outcome.result, outcome.in_doubt) == (Result.RETRY, True)
    assert outcome.reason == "No answer from 127.0.0.1: the connection was closed"


def test_a_server_that_repeats_the_login_line_does_not_put_the_password_in_the_log(monkeypatch):
    async def repeat(server, arguments):
        await server.push(f"500 Not understood: AUTH {arguments}")

    monkeypatch.setattr(SMTP, "smtp_AUTH", repeat)
    with SmtpReceiver(login=LOGIN) as receiver:
        assert send(receiver).reason.endswith("AUTH PLAIN [secret]")


class GoogleRelay(SmtpReceiver):
    """As its users report it: a greeting that is no domain gets a 421, and the connection is closed."""

    async def handle_EHLO(self, server, session, envelope, name, lines):  # noqa: N802
        self.greeted = session.host_name = name
        if "." in name and not name.startswith("["):
            return lines
        asyncio.get_running_loop().call_soon(server.transport.close)
        return ["421 4.7.0 Try again later, closing connection. (EHLO)"]


@pytest.mark.parametrize(
    ("chosen", "base_url", "greeting"),
    [
        ("mail.example.net", "https://tocsin.example.org", "mail.example.net"),
        ("", "https://tocsin.example.org:8443/x", "tocsin.example.org"),
        ("", "http://127.0.0.1:8000", "example.com"),
    ],
)
def test_a_container_greets_with_a_domain(settings, monkeypatch, chosen, base_url, greeting):
    monkeypatch.setattr(socket, "gethostname", lambda: "3f2a9c1b")
    settings.EMAIL_EHLO, settings.BASE_URL = chosen, base_url
    with GoogleRelay() as relay:
        assert send(relay, from_address="alerts@example.com").result is Result.SENT
    assert relay.greeted == greeting


def test_a_refused_greeting_is_quoted_with_its_setting(settings):
    settings.EMAIL_EHLO = "[127.0.0.1]"
    with GoogleRelay() as relay:
        assert "the greeting as [127.0.0.1] (TOCSIN_EMAIL_EHLO): 421 4.7.0" in send(relay).reason


@pytest.mark.parametrize(
    ("port", "meant"), [("", ("tls", 465)), (":2465", ("tls", 2465)), (":587", ("starttls", 587))]
)
def test_smtps_is_tls_from_the_start(settings, port, meant):
    settings.EMAIL_URL = f"smtps://mail.example.com{port}"
    assert (installation_server().security, installation_server().port_or_default) == meant
