"""Alerts follow a person or team under any name, and a test follows its table."""

from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.incidents.alerts.models import Mute
from alerts.routing.escalation.models import Policy
from tests.support.factories import (
    Api,
    check,
    deliver,
    make_channel,
    make_user,
    report,
    report_events,
    run,
    subscribe,
)
from tests.support.rules import (
    deliver_after_the_window,
    describe,
    mailed,
    make_hook,
    make_rule,
    make_team,
    result,
    titles,
)

pytestmark = pytest.mark.django_db


def mute(**what):
    return Mute.objects.create(name="m", reason="Work", end=timezone.now() + timedelta(hours=1), **what)


def change(row, **fields):
    vars(row).update(fields)
    row.save()


def settle(clock):
    deliver()
    check()
    deliver_after_the_window(clock)


@pytest.mark.parametrize(
    ("what", "sent"),
    [
        ({"assets": ["shop.orders"]}, 0),
        ({"tags": ["PII"]}, 0),
        ({"owners": ["Ana <ana@example.com>"]}, 0),
        ({"assets": ["shop.order"], "owners": ["bo"], "tags": ["other"]}, 1),
    ],
)
def test_muting_a_table_holds_its_failed_test(http_receiver, clock, what, sent):
    make_user(aliases=["@ana"]), make_hook(http_receiver), make_rule(sources=["test_case"]), mute(**what)
    describe("shop.orders", owners=["@ana"], tags=["pii"])
    report_events(result())
    settle(clock)
    assert len(titles(http_receiver)) == sent


@pytest.mark.parametrize("owner", ["ana@example.com", "@ana"])
def test_the_owner_filter_includes_the_tests_of_their_tables(client, owner):
    client.force_login(make_user(aliases=["@ana"]))
    make_channel("hook", url="https://example.com/in"), make_rule(sources=["test_case"])
    describe("shop.orders", owners=["Ana <ana@example.com>"])
    report_events(result(), result(table="shop.refunds"))
    items = Api().get(f"alerts?owner={owner}").json()["items"]
    assert [item["asset"]["name"] for item in items] == ["shop.orders.not_null"]
    page = client.get("/alerts/", {"owner": owner}).text
    assert ("shop.orders" in page, "shop.refunds" in page) == (True, False)


def test_a_renamed_team_hears_and_is_filtered_under_both_names(smtp_receiver, clock):
    team = make_team("Finance", make_user())
    for name in ("Money", "FINANCE", "Treasury"):
        change(team, name=name)
    assert team.aliases == ["Money", "FINANCE"]
    make_rule(filters=[{"owner": ["Treasury"]}], destinations=[{"internal": "owners"}])
    report(run(owners=["Finance"]))
    settle(clock)
    assert mailed(smtp_receiver) == ["ana@example.com"]


def test_what_names_a_user_follows_their_new_address():
    ana, _ = make_user(), make_channel("mail", "email")

    def destinations(address):
        return [
            {"emails": [address]},
            {"channel": "mail", "recipients": [address]},
            {"internal": "users", "users": [address]},
        ]

    rule = make_rule(destinations=destinations(ana.email))
    Policy.objects.create(name="p", steps=[{"after": "1h", "users": [ana.email]}])
    change(ana, email="new@example.com")
    rule.refresh_from_db()
    assert rule.destinations == destinations("new@example.com")
    assert Policy.objects.get().steps[0]["users"] == ["new@example.com"]


@pytest.mark.parametrize("way", ["picked", "owner"])
def test_a_new_address_gets_what_was_held_and_no_repeat(smtp_receiver, clock, way):
    ana, mail = make_user(), make_channel("mail", "email")
    if way == "owner":
        make_rule(destinations=[{"internal": "owners"}])
    else:
        for workflow in ("sent", "held"):
            subscribe(workflow, mail, ana.email)
    mute(assets=["held"])
    report(run("sent", owners=[ana.email]), run("held", owners=[ana.email]))
    settle(clock)
    change(ana, email="new@example.com")
    clock.shift(timedelta(hours=2))
    settle(clock)
    assert mailed(smtp_receiver) == ["ana@example.com", "new@example.com"]
    report(run("sent", error="Another fault"))
    settle(clock)
    assert mailed(smtp_receiver) == ["ana@example.com", "new@example.com", "new@example.com"]
