"""Short ways to make rules, and to see what came of them."""

from datetime import timedelta

from alerts.accounts.people.models import Team
from alerts.incidents.alerts.models import Alert
from alerts.routing.rules.editing import save_rule
from alerts.routing.rules.models import Rule
from tests.support.factories import deliver, make_channel, report_events

HOOK = {"channel": "hook"}


def make_rule(name="Rule", sources=("pipeline",), destinations=(HOOK,), **fields):
    rule = Rule(name=name, sources=list(sources), destinations=list(destinations), **fields)
    save_rule(rule)
    return rule


def make_hook(receiver, name="hook", pace="immediate", **fields):
    return make_channel(name, url=receiver.url(name), pace=pace, **fields)


def make_team(name, *members, channel=None):
    team = Team.objects.create(name=name, channel=channel)
    team.members.set(members)
    return team


def result(test="not_null", status="failed", table="shop.orders", **fields):
    return {"type": "test_result", "table": table, "test": test, "status": status, **fields}


def schema(*columns, table="shop.orders", **fields):
    return {
        "type": "schema",
        "table": table,
        "columns": [{"name": c, "type": "int"} for c in columns],
        **fields,
    }


def describe(name, **fields):
    report_events({"type": "asset", "name": name, **fields})


def drop_a_column(table="shop.orders"):
    report_events(schema("id", "total", table=table), schema("id", table=table))


def deliver_after_the_window(clock):
    clock.shift(timedelta(minutes=5))
    deliver()


def titles(receiver, name="hook"):
    """The alerts' titles in each request that a webhook got."""
    return [[alert["title"] for alert in r.json["data"]["alerts"]] for r in receiver.requests_to(name)]


def mailed(receiver):
    return sorted(address for mail in receiver.messages for address in mail.recipients)


def alerts(*fields):
    return list(Alert.objects.order_by("id").values_list(*fields, flat=len(fields) == 1))
