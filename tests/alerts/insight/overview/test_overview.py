from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert
from alerts.insight.overview import tally
from alerts.insight.overview.unheard import shortfalls
from alerts.routing.incidents import actions
from alerts.routing.rules.editing import save_rule
from alerts.routing.rules.models import Rule
from deliveries.models import ChannelHealth
from tests.support.factories import (
    check,
    make_channel,
    make_user,
    make_webhook,
    make_workflow,
    report,
    report_events,
    run,
    subscribe,
)
from tests.support.rules import mailed, make_rule, result, schema

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def test_it_lists_each_workflow_that_would_fail_unheard_with_the_cause(http_receiver):
    make_webhook(http_receiver, workflows=["fine"])
    make_webhook(http_receiver, "off", workflows=["fine", "switched_off"], active=False)
    dead = make_webhook(http_receiver, "dead", workflows=["dead_end"])
    ChannelHealth.objects.create(channel=dead, dead=True, failing_since=timezone.now())
    mail, leaver = make_channel("mail", "email"), make_user("bo@example.com")
    subscribe("left", mail, leaver.email)
    subscribe("no_server", mail, make_user().email)
    leaver.is_active = False
    leaver.save()
    for name, destination, status in [
        ("ruled", {"channel": "hook"}, "failed"),
        ("ownerless", {"internal": "owners"}, "failed"),
        ("bare", {"channel": "hook"}, "successful"),
    ]:
        make_workflow(name)
        parts = {"filters": [{"name": [name]}], "triggers": [{"pipeline_status": [status]}]}
        save_rule(Rule(name=name, sources=["pipeline"], destinations=[destination], **parts))
    assert [(w.name, *(fault.text for fault in w.faults)) for w in shortfalls(timezone.now()).unheard] == [
        ("dead_end", 'The channel "dead" is not delivering'),
        ("left", 'The channel "mail" has no mail server'),
        ("no_server", 'The channel "mail" has no mail server'),
        ("ownerless", 'The rule "ownerless": Owners: ownerless has none'),
        ("switched_off", 'The channel "off" is inactive'),
        ("bare", "It has no alert, and no rule covers it"),
    ]


def test_many_attempts_are_counted_ahead_and_the_page_says_when(client, http_receiver, clock, monkeypatch):
    def shown(query=""):
        page = client.get(f"/overview/{query}")
        [row] = page.context["deliveries"]
        return row.sent, "are as of" in page.text

    def fail(name):
        subscribe(name, hook)
        report(run(name))
        check()

    client.force_login(make_user())
    hook = make_webhook(http_receiver)
    fail("first")
    tally.keep_tally(timezone.now())
    fail("second")
    assert shown() == (2, False)

    monkeypatch.setattr(tally, "LARGE", 1)
    tally.keep_tally(timezone.now())
    fail("third")
    with CaptureQueriesContext(connection) as queries:
        assert shown() == (2, True)
    assert not [q for q in queries if "deliveries_logentry" in q["sql"]]
    assert shown("?now") == (3, False)
    clock.shift(tally.USABLE_FOR + timedelta(seconds=1))
    assert shown() == (3, False)


def test_long_lists_are_found_ahead_and_follow_changes_at_once(client, http_receiver, monkeypatch):
    def shown(query=""):
        page = client.get(f"/overview/{query}")
        unheard = page.context["unheard"]
        return unheard.paginator.count, [asset.name for asset in unheard], "not listed yet" in page.text

    client.force_login(make_user())
    names = [f"load_{number:02}" for number in range(20)]
    report(*(run(name, "successful") for name in names))
    monkeypatch.setattr(tally, "MANY_ASSETS", 19)
    tally.keep_tally(timezone.now())
    report(run("new"))
    actions.change_severity([Alert.objects.get().incident_id], "warning", "ana@example.com")
    assert shown() == (20, names[:15], True)
    assert shown("?page=2") == (20, names[15:], True)
    assert shown("?now") == (21, names[:15], False)

    channel = make_channel("hook", url=http_receiver.url("hook"))
    tally.keep_tally(timezone.now())
    subscribe("new", channel)  # which the first page does not show
    assert shown() == (20, names[:15], False)

    tally.keep_tally(timezone.now())
    assert shown() == (20, names[:15], True)
    ChannelHealth.objects.update_or_create(
        channel=channel, defaults={"failing_since": timezone.now(), "dead": True}
    )
    assert shown() == (21, ["new", *names[:14]], False)

    tally.keep_tally(timezone.now())
    Asset.objects.filter(name="load_00").update(retired_at=timezone.now())  # past the audit trail
    assert shown() == (20, ["new", *names[1:15]], False)


def test_a_deactivated_recipient_is_still_mailed_and_overview_says_so(smtp_receiver):
    leaver = make_user()
    subscribe("load_orders", make_channel("mail", "email"), leaver.email)
    leaver.is_active = False
    leaver.save()
    report(run())
    check()

    found = shortfalls(timezone.now())
    [[fault]] = [workflow.faults for workflow in found.partly_heard]
    assert (mailed(smtp_receiver), found.unheard) == ([leaver.email], [])
    assert fault.text == "Its own alert still goes to ana@example.com, who is no longer an active user"


def test_a_table_with_tests_whose_owner_is_nobody_is_unheard(smtp_receiver):
    make_rule("Tests", ["test_case"], [{"internal": "owners"}])
    report_events(result(), result("unique"), result(table="shop.users"), schema("id", table="untested"))
    Asset.objects.filter(name="shop.orders").update(owners=["Finnance"])
    Asset.objects.filter(name="shop.users").update(owners=[make_user().email])

    found = shortfalls(timezone.now())
    [table] = found.unheard
    [fault] = table.faults
    assert (found.tables, table.name, "Finnance" in fault.text) == (2, "shop.orders", True)
    assert fault.fixes[0].url == f"/assets/{table.id}/edit/"
