"""`tocsin check_failures`. The end-to-end tests run it beside real workers."""

from datetime import timedelta
from io import StringIO
from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.utils import timezone

from alerts.facts.uptime.heartbeat import beat
from config.management.base import DatabaseCommand
from config.operations import checking
from deliveries.models import ChannelHealth
from tests.support.factories import deliver, heard, log_rows, make_webhook, report, run

pytestmark = pytest.mark.django_db


@pytest.fixture
def check_failures(monkeypatch, clock):
    """Each of the command's waits is a second, in which the rest of the installation does `meanwhile`."""
    monkeypatch.setattr(DatabaseCommand, "prepare_database", lambda self: None)

    def call(meanwhile=lambda: None):
        deadline = timezone.now() + timedelta(minutes=1)

        def sleep(_):
            assert timezone.now() < deadline, "it hangs"
            clock.shift(timedelta(seconds=1))
            meanwhile()

        monkeypatch.setattr(checking, "time", SimpleNamespace(sleep=sleep))
        output = StringIO()
        call_command("check_failures", stdout=output)
        return output.getvalue()

    return call


def test_a_running_server_does_the_sending_with_its_own_settings(check_failures, http_receiver, settings):
    make_webhook(http_receiver)
    report(run(run_id="r"))
    servers_networks, settings.ALLOWED_NETWORKS = settings.ALLOWED_NETWORKS, []
    beat()

    def server():
        settings.ALLOWED_NETWORKS = servers_networks
        deliver()
        settings.ALLOWED_NETWORKS = []

    assert "Messages: 1 sent." in check_failures(server)
    assert heard(http_receiver) == [["r"]]


@pytest.mark.parametrize("meanwhile", [beat, lambda: None], ids=["no workers", "just stopped"])
def test_it_sends_what_the_server_does_not(check_failures, http_receiver, meanwhile):
    make_webhook(http_receiver)
    report(run())
    beat()
    assert "Messages: 1 sent." in check_failures(meanwhile)


def test_an_inactive_channel_beside_a_paused_one_does_not_keep_it_waiting(
    check_failures, http_receiver, clock
):
    make_webhook(http_receiver, "off", active=False)
    paused = make_webhook(http_receiver, "paused")
    ChannelHealth.objects.create(channel=paused, next_send_at=timezone.now() + timedelta(hours=1))
    report(run())

    assert "1 waiting for a channel that asked for a pause" in check_failures()

    for _ in range(2):
        clock.shift(timedelta(hours=1))
        deliver()
    assert log_rows() == [("sent", "paused"), ("skipped", "off")]
