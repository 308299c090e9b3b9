"""Cards say what is wrong, and follow the limits."""

import re
from datetime import timedelta

import pytest

from alerts.detection.expectations.configure import save_terms
from alerts.detection.expectations.models import Terms
from alerts.detection.smart.configure import save_settings
from alerts.detection.smart.policy import GLOBAL, Choices
from alerts.insight.workflow_status import LABELS
from tests.support.factories import Api, make_user, make_workflow, report, run
from tests.support.silence import alerts, batch, feed, wait
from tests.support.smart import DRIFTED, flowing

pytestmark = pytest.mark.django_db


@pytest.fixture
def card(client, clock):
    client.force_login(make_user())

    def read():
        [(pattern, reasons)] = client.get("/patterns/").context["cards"]
        return pattern.shown_status, *(reason.sentence for reason in reasons)

    return read


def limit(**overrides):
    save_settings({GLOBAL: Choices(overrides)})


def test_a_card_follows_the_limit_on_latency_both_ways(card):
    feed(batch(latency_ms=120_000))
    assert card() == ("HEALTHY",)
    limit(latency_threshold_minutes=1.5)
    assert card() == ("WARNING", "Latency is 2m, over the threshold of 1m 30s.")
    limit(latency_threshold_minutes=0.1)
    assert card() == ("CRITICAL", "Latency is 2m, over the threshold of 6s.")
    limit(latency_threshold_minutes=3)
    assert (card(), alerts("state")) == (("HEALTHY",), [("resolved",)])


def test_a_card_gives_each_reason_and_drops_it_with_its_limit(card, clock):
    flowing()
    clock.shift(timedelta(seconds=1))
    feed(batch(**DRIFTED))
    wait(clock, minutes=20)
    status, stall, drift = card()
    assert (status, stall[:29], drift[:23]) == (
        "CRITICAL",
        "No batch has arrived for 20m;",
        "The source has 100 rows",
    )
    limit(stall_minutes=60)
    assert card() == ("WARNING", drift)
    limit(stall_minutes=60, drift_percent=15)
    wait(clock, minutes=1)
    assert (card(), alerts("state")) == (("HEALTHY",), [("resolved",)] * 2)
    wait(clock, minutes=45)
    assert card()[0] == "CRITICAL"


def test_a_card_quotes_the_error_of_its_pipeline(card):
    feed(batch())
    report(run("orders_cdc", error="OSError: disk full"))
    assert card() == ("ERROR", "The pipeline's latest run failed: OSError: disk full")


def test_cards_filters_and_the_api_agree(client, clock):
    client.force_login(make_user())
    report(*(run(name, "successful") for name in ("fine", "missed", "drifting")), run("failed"))
    save_terms({make_workflow(name).pk: Terms("30 12 * * *") for name in ("missed", "never")})
    make_workflow("new")
    wait(clock, hours=2)
    feed(
        batch(pipeline="slow", latency_ms=1e8),
        *(batch(pipeline=p, **DRIFTED) for p in ("drifting", "failed")),
    )
    expected = {
        "fine": ("successful", ["Successful"]),
        "missed": ("failing", ["Missed run"]),
        "never": ("failing", ["Missed run"]),
        "drifting": ("warning", ["WARNING"]),
        "failed": ("failing", ["WARNING", "Failed"]),
        "slow": ("failing", ["CRITICAL"]),
        "new": ("new", ["No runs yet"]),
    }
    api = Api()
    for status in LABELS:
        wanted = {name: badges for name, (its, badges) in expected.items() if its == status}
        listed = api.get("workflows", status=status).json()["items"]
        assert {one["name"]: one["status"] for one in listed} == dict.fromkeys(wanted, status)
        page = client.get("/workflows/", {"status": status})
        cards = re.findall(r'(?s)<article.*?title="(\w+)"(.*?)</article>', page.text)
        assert {name: re.findall(r"t-badge[^>]*>([^<]*)<", html) for name, html in cards} == wanted
        assert page.context["matching"] == len(wanted)
    assert "No runs yet" not in client.get(make_workflow("slow").get_absolute_url()).text
