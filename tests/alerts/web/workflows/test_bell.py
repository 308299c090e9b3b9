import pytest

from alerts.facts.catalog.models import Asset
from tests.support.factories import check, make_user, make_webhook, report, run
from tests.support.rules import make_hook, make_rule

pytestmark = pytest.mark.django_db


def bells(client, **query):
    cards = client.get("/workflows/", query).context["cards"]
    return {card.workflow.name: (card.bell.sending, card.bell.who) for card in cards}


def test_bells_show_whom_rules_and_the_fallback_tell(client, http_receiver, smtp_receiver):
    client.force_login(make_user())
    make_hook(http_receiver)
    make_hook(http_receiver, "rest", fallback=True)
    make_webhook(http_receiver, "off", workflows=["paused"], active=False)
    make_rule(
        "Loads", destinations=[{"channel": "hook"}, {"internal": "owners"}], filters=[{"name": ["load_*"]}]
    )
    report(run(), run("export"))
    Asset.objects.update(owners=["ana@example.com"])

    by_rule, by_fallback = (2, "ana@example.com and hook"), (1, "rest")
    assert bells(client) == {"load_orders": by_rule, "export": by_fallback, "paused": by_fallback}
    assert bells(client, alerts_only=1).keys() == {"load_orders", "paused"}
    pk = Asset.objects.get(name="load_orders").pk
    for path in (f"/workflows/{pk}/", f"/workflows/{pk}/alerts/"):
        assert "The rule &quot;Loads&quot;" in client.get(path).text


def test_a_rule_that_emails_finishes_the_checklist_and_rings_the_bell_without_a_channel(
    client, smtp_receiver
):
    client.force_login(make_user(role="admin"))
    make_rule(destinations=[{"internal": "admins"}], active=False)
    report(run(status="successful"))
    assert "1 of 3 done" in client.get("/workflows/").text

    make_rule("On", destinations=[{"internal": "admins"}])
    assert "2 of 3 done" in client.get("/workflows/").text
    report(run())
    check()
    page = client.get("/workflows/").text
    assert "Get your first alert" not in page
    assert "Alerts for load_orders: 1 active channel" in page
