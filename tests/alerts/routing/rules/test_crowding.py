"""In a storm, those who only own something downstream hear of a bounded number of assets."""

import random
import re
from datetime import timedelta
from math import inf

import pytest
from django.utils import timezone

from alerts.facts.catalog.lineage import bits_below, walk
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert, Mute
from alerts.insight.backtest.excerpt import Excerpt
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.replay import replay
from alerts.insight.explain.chain import Conclusion, Whom
from alerts.insight.explain.explaining import explain_alert
from alerts.routing.resolver import crowding
from alerts.routing.rules.models import StormSummary
from alerts.routing.storm_summaries import sum_up_storms
from channels.provider import Outcome, Result
from deliveries.models import LogEntry, Notice
from tests.support.factories import check, deliver, heard, make_user, make_workflow, report, run
from tests.support.rules import make_hook, make_rule, make_team

ANA, BO, CY = (f"{name}@example.com" for name in ("ana", "bo", "cy"))
SOURCES = [f"source{number}" for number in range(6)]


@pytest.fixture
def funnel(db, monkeypatch, clock, smtp_receiver):
    """Ana's sources feed Bo's hub, which feeds Cy's report."""
    monkeypatch.setattr(crowding, "MOST_UPSTREAM", 2)
    for name, owner, upstream in [
        *((n, ANA, []) for n in SOURCES),
        ("hub", BO, SOURCES),
        ("end", CY, ["hub"]),
    ]:
        own(name, owner).upstream.set(map(make_workflow, upstream))
    destinations = [{"internal": "owners", "downstream": "all"}]
    make_rule(triggers=[{"pipeline_status": ["failed"]}], destinations=destinations)


def own(name, *owners):
    asset = make_workflow(name)
    Asset.objects.filter(pk=asset.pk).update(owners=list(owners))
    return asset


def told(address):
    notices = Notice.objects.filter(address=address).values("alert_id")
    return list(Alert.objects.filter(id__in=notices).order_by("id").values_list("asset__name", flat=True))


def test_the_rest_of_a_storm_is_left_out_and_everything_says_so(funnel, smtp_receiver, clock):
    report(*map(run, SOURCES[:3]))
    report(*map(run, [*SOURCES[3:5], "hub"]))
    deliver()
    clock.shift(timedelta(minutes=11))
    check()  # which must not take up those who were left out
    report(run(SOURCES[5]))
    deliver()
    assert told(ANA) == SOURCES
    assert told(BO) == [*SOURCES[:2], "hub", SOURCES[5]]
    assert told(CY) == [*SOURCES[:2], SOURCES[5]]

    def warned(address):
        mails = smtp_receiver.messages_to(address)
        return ["will come in one summary" in mail.get_body(["plain"]).get_content() for mail in mails]

    assert (any(warned(ANA)), warned(CY)[0]) == (False, True)
    assert sum(LogEntry.objects.filter(code="crowded").values_list("alert_count", flat=True)) == 4
    answer = explain_alert(Alert.objects.get(asset__name=SOURCES[3]), Whom(CY)).answer
    assert answer.outcome == Conclusion.PASSED_OVER
    assert "among the owners of end, 2 steps downstream. In a storm" in answer.because

    history = History(timezone.now())
    messages = replay(history, Excerpt(history, plan := Plan(history)), plan)
    keys = dict(Alert.objects.values_list("id", "key"))
    live = Notice.objects.filter(state="sent").values_list("address", "alert_id")
    in_full = {(m.address, n.item.key) for m in messages for n in m.notices if n.id}
    assert in_full == {(address, keys[pk]) for address, pk in live}


def summaries(smtp_receiver, address):
    mails = (mail for mail in smtp_receiver.messages_to(address) if "Storm upstream" in mail["Subject"])
    return [mail.get_body(["plain"]).get_content() for mail in mails]


def named(text):
    return [line.split(":")[0].split()[1] for line in text.splitlines() if line.startswith("- ")]


def wait(clock, minutes):
    deliver()
    clock.shift(timedelta(minutes=minutes))
    sum_up_storms()
    sum_up_storms()


def test_what_was_left_out_comes_in_one_summary(funnel, smtp_receiver, clock, client):
    make_workflow("unrelated")
    report(*map(run, [*SOURCES[:5], "unrelated"]))
    wait(clock, 5)
    report(run(SOURCES[2], "success"), run("hub"))  # it never fails again
    wait(clock, 4)
    assert not summaries(smtp_receiver, CY)
    wait(clock, 2)
    [to_bo], [to_cy] = summaries(smtp_receiver, BO), summaries(smtp_receiver, CY)
    assert (named(to_bo), named(to_cy)) == (["source4", "source3"], ["hub", "source4", "source3"])
    assert "3 more problems were still open" in to_cy
    assert "only for information: 1." in to_cy
    assert not summaries(smtp_receiver, ANA)

    client.force_login(make_user("reader@example.com"))
    page = client.get(re.search(r"/alerts/\?upstream_of=\S+", to_cy)[0]).text
    assert ("source4" in page, "hub" in page, "unrelated" in page) == (True, True, False)
    assert f"the assets of {CY}, and of everything upstream" in page

    report(*map(run, SOURCES[:2] + SOURCES[3:5]))  # repeats of what they know
    wait(clock, 11)
    assert (len(summaries(smtp_receiver, CY)), StormSummary.objects.count()) == (1, 0)

    history = History(timezone.now())
    messages = replay(history, Excerpt(history, plan := Plan(history)), plan)
    assert sorted((m.address, len(m.notices)) for m in messages if not m.notices[0].id) == [(BO, 3), (CY, 4)]


def test_a_summary_waits_for_a_mute_and_outlasts_a_refusal(funnel, smtp_receiver, clock, monkeypatch):
    report(*map(run, SOURCES[:3]))
    deliver()
    now = timezone.now()
    Mute.objects.create(name="All", assets=["*"], start=now, end=now + timedelta(minutes=15))
    wait(clock, 11)
    assert not StormSummary.objects.exists()
    with monkeypatch.context() as broken:
        broken.setattr("deliveries.trial.send", lambda *_: Outcome(Result.RETRY, "Down"))
        wait(clock, 11)
    assert not summaries(smtp_receiver, CY)
    wait(clock, 11)
    assert list(map(named, summaries(smtp_receiver, CY))) == [["source2"]]


def test_neither_repeats_nor_warnings_keep_out_a_new_failure(funnel, clock):
    report(*map(run, SOURCES[:2]))
    clock.shift(timedelta(minutes=11))
    report(*map(run, SOURCES[:2] * 2), *(run(name, "aborted") for name in SOURCES[2:4]))
    report(run(SOURCES[4]))
    assert told(CY) == [*SOURCES[:2] * 3, *SOURCES[2:5]]


def test_the_nearest_owner_of_an_unowned_asset_and_a_webhook_hear_of_everything(funnel, http_receiver):
    make_team("Robots", channel=make_hook(http_receiver))
    for name in SOURCES:
        own(name)
    own("end", CY, "Robots")
    report(*(run(name, run_id=name) for name in SOURCES))
    deliver()
    assert (told(BO), told(CY), heard(http_receiver)) == (SOURCES, SOURCES[:2], [SOURCES])


@pytest.mark.parametrize("depth", [0, 1, 3, inf])
def test_the_bits_below_are_those_that_a_walk_meets(depth):
    rng = random.Random(1)
    for _ in range(50):
        links = {pk: rng.sample(range(12), rng.randrange(3)) for pk in rng.sample(range(12), 9)}
        bits = bits_below(links, {pk: 1 << pk for pk in range(12)}, depth)
        assert bits == {start: sum(1 << pk for pk in walk(links, [start], depth)) for start in range(12)}
