"""Apprise's on-call services, from a report to the service."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from alerts.routing.incidents import actions
from channels.configure import SettingsError, configure
from channels.models import Channel
from channels.network import client
from channels.provider import Result
from deliveries.envelopes import capacity
from tests.support.factories import log_rows, make_channel, make_user, report, run, subscribe
from tests.support.incidents import incident_of
from tests.support.messages import message
from tests.support.on_call import KEY, URLS, OnCallService

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
FIXED = [
    ("ilert", "?dedup=warehouse"),
    ("incidentio", "?action=resolve"),
    ("opsgenie", "?alias=warehouse&:failure=note"),
    ("pagertree", "?thirdparty=warehouse&:id=warehouse&:event_type=create"),
    ("signl4", "?status=new"),
    ("splunk", "/warehouse"),
]


@pytest.fixture
def on_call(monkeypatch):
    def connect(name, options=""):
        service = OnCallService(name)
        monkeypatch.setattr(client, "request", service.request)
        service.channel = make_channel("pager", "apprise", pace="immediate", url=service.url + options)
        for workflow in "ab":
            subscribe(workflow, service.channel)
        return service

    return connect


@pytest.fixture
def after(wait):
    def after(*runs):
        report(*runs)
        for _ in range(3):
            wait(seconds=2)

    return after


@pytest.mark.parametrize(("name", "options"), [*((name, "") for name in URLS), *FIXED])
def test_a_service_has_one_incident_for_each_of_ours(on_call, after, name, options):
    service = on_call(name, options)
    after(run("a", error="Disk full"), run("b", "aborted"), run("b", "aborted"))
    assert service.unresolved == [("a failed: Disk full", "open"), ("b was aborted", "open")]
    after(run("a", error="Disk full"))
    assert len(service.requests) == 2

    after(run("b", "successful"))
    assert service.unresolved == [("a failed: Disk full", "open")]
    after(run("a", error="No such table"))
    assert service.unresolved == [("a failed: No such table", "open")]

    actions.acknowledge([incident_of("a").pk], "ana@example.com")
    after()
    state = "acknowledged" if service.dialect.acknowledges else "open"
    assert service.unresolved == [("a failed: No such table", state)]
    after(run("a", "successful"))
    assert (service.unresolved, len(service.pages)) == ([], 3)
    assert {status for (status,) in log_rows("status")} == {"sent", "skipped"}


def test_a_page_that_was_closed_at_ilert_is_no_fault_of_the_channel(on_call, after):
    service = on_call("ilert")
    after(run("a"))
    service.incidents.clear()
    after(run("a", "successful"))
    assert log_rows("status") == [("sent",), ("sent",)]


def test_every_responder_at_opsgenie_is_paged(on_call, after):
    service = on_call("opsgenie", "/@ana/@ben")
    after(run("a"))
    assert [len(page["responders"]) for page in service.pages] == [2]


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        *((URLS[name] + options, "Remove the fixed") for name, options in FIXED),
        (f"betterstack://{KEY}", "never close"),
        (f"pagerduty://{KEY}@{KEY}", "type PagerDuty"),
    ],
)
def test_what_cannot_be_a_pager_is_refused(url, advice):
    with pytest.raises(SettingsError, match=advice):
        configure(Channel(type="apprise"), {"url": url})


def test_a_stored_better_stack_channel_says_what_to_do():
    channel = make_channel("old", "apprise", url=f"betterstack://{KEY}")
    outcome = channel.provider.send(channel.settings, message())
    assert (outcome.result, "Use a Webhook channel" in outcome.reason) == (Result.DEAD, True)


def test_a_pager_stays_one_while_its_settings_are_unreadable():
    make_channel("pager", "apprise", url=URLS["ilert"])
    Channel.objects.update(sealed_settings="sealed with a lost key")
    channel = Channel.objects.get()
    assert (channel.is_pager, channel.tracks_state, capacity(channel)) == (True, True, 1)


@pytest.mark.parametrize("url", [*URLS.values(), "ntfys://example.com/alerts"])
def test_the_form_makes_only_an_on_call_service_immediate(client, url):
    client.force_login(make_user(role="admin"))
    client.post("/admin/channels/channel/add/?type=apprise", {"name": "new", "pace": "", "url": url})
    channel = Channel.objects.get()
    assert (channel.is_pager, channel.pace) == (
        (True, "immediate") if url in URLS.values() else (False, "check")
    )


def test_the_upgrade_finds_the_pagers():
    for name, url in {**URLS, "chat": "ntfys://example.com/alerts"}.items():
        make_channel(name, "apprise", pace="digest", url=url)
    expected = dict(Channel.objects.values_list("name", "paging"))
    Channel.objects.update(paging=None)
    import_module("channels.migrations.0004_paging").find_pagers(apps, SimpleNamespace(connection=connection))
    assert dict(Channel.objects.values_list("name", "paging")) == expected
    assert [channel.name for channel in Channel.objects.filter(pace="digest")] == ["chat"]
