"""A real mail server's refusals, with STARTTLS and a login."""

from datetime import timedelta

import pytest

from deliveries.models import ChannelHealth
from tests.support.certificates import trusted_certificate as trusted_certificate
from tests.support.factories import (
    check,
    deliver,
    heard,
    log_rows,
    make_channel,
    make_user,
    make_webhook,
    report,
    run,
    subscribe,
)
from tests.support.postfix import Postfix
from tests.support.programs import wait_until

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock", "trusted_certificate")]


@pytest.fixture(scope="module")
def server():
    with Postfix() as postfix:
        yield postfix


def mail_channel(server, *addresses):
    channel = make_channel("mail", "email", **server.channel_settings)
    subscribe("load_orders", channel, *(make_user(address).email for address in addresses))
    return channel


FAULTS = {
    "relay": ({"smtpd_relay_restrictions": "reject_unauth_destination"}, "554 5.7.1", "Relay access denied"),
    "deferred": (
        {"smtpd_relay_restrictions": "defer_unauth_destination"},
        "454 4.7.1",
        "Relay access denied",
    ),
    "sender": ({"smtpd_sender_restrictions": "reject"}, "554 5.7.1", "Sender address rejected"),
    "client": ({"smtpd_client_restrictions": "reject"}, "554 5.7.1", "Client host rejected"),
    "data": ({"smtpd_end_of_data_restrictions": "reject"}, "554 5.7.1", "End-of-data rejected"),
    "login": ({"smtpd_sasl_path": "unknown"}, "the login", "refused"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_channel_fails_and_its_alerts_go_when_it_works_again(fault, server, http_receiver, clock, client):
    changes, *words = FAULTS[fault]
    address = f"{fault}@example.com"
    channel = mail_channel(server, address)
    make_webhook(http_receiver)
    server.configure(**changes)
    for run_id in ("first", "second"):
        report(run(run_id=run_id))
        check()
    for minutes in (1, 2):
        clock.shift(timedelta(minutes=minutes))
        deliver()

    assert heard(http_receiver) == [["first"], ["second"]]
    client.force_login(make_user("root@example.com", "admin"))
    for page in (f"/admin/channels/channel/{channel.pk}/change/", "/system/"):
        text = client.get(page).text
        assert all(word in text for word in words), log_rows("reason")

    server.configure()
    clock.shift(timedelta(hours=1))
    deliver()
    assert [
        count
        for status, to, count in log_rows("status", "recipient", "alert_count")
        if to and status == "sent"
    ] == [2]
    [mail] = wait_until(lambda: server.messages_to(address), "the mail")
    assert mail["Subject"] == "Job Failure Alert - 2 Failed Jobs"
    assert "with ESMTPSA" in mail["Received"]  # encrypted, and logged in
    assert ChannelHealth.objects.get(channel=channel).failing_since is None


def test_an_unknown_mailbox_is_not_the_channels_fault(server):
    channel = mail_channel(server, "gone@example.org")
    server.configure()
    for _ in range(4):
        report(run())
        check()
    rows = log_rows("status", "reason")
    assert len(rows) == 4
    assert all(
        status == "failed" and "User unknown in relay recipient table" in why for status, why in rows
    ), rows
    assert ChannelHealth.objects.get(channel=channel).failing_since is None
