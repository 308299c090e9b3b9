from datetime import UTC, date, datetime, timedelta
from random import Random
from statistics import median
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.accounts.people.models import Team
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Incident
from alerts.incidents.causes.regroup import regroup
from alerts.insight.overview import tally
from alerts.insight.trends import records
from alerts.insight.trends.counting import View, count_trends
from alerts.insight.trends.figures import Period
from alerts.routing.incidents import actions
from tests.support.causes import chain
from tests.support.factories import check, make_channel, make_user, report, run, subscribe
from tests.support.incidents import incident_of
from tests.support.streams import waited_for

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def test_the_figures_are_right_and_take_a_fixed_number_of_queries(client, clock):
    report(run("last_week"), run("last_week_too"))
    clock.shift(timedelta(days=8))
    client.force_login(make_user())
    chain("load_orders", "follower")
    report(run(), run(), run(), run("follower"), run("second"), run("third"), run("renamed"))
    check()
    for minutes, name in ((10, "load_orders"), (10, "second"), (100, "third")):
        clock.shift(timedelta(minutes=minutes))
        actions.acknowledge([incident_of(name).pk], "ana@example.com")
    actions.reopen([incident_of("second").pk], "ana@example.com")
    report(run(status="successful"), run("follower", "successful"))
    clock.shift(timedelta(hours=5))
    actions.resolve([incident_of("renamed").pk], "ana@example.com")
    client.get("/trends/")
    with CaptureQueriesContext(connection) as few:
        shown = client.get("/trends/").context
    count, whole = len(few), shown["trends"].whole
    assert [span // timedelta(minutes=1) for span in (whole.to_acknowledge, whole.to_recover)] == [20, 120]
    assert (whole.incidents, whole.acknowledged, whole.recovered) == (4, 3, 1)
    assert (shown["trends"].before.incidents, shown["changes"].incidents) == (2, 100)
    recovery = shown["charts"]["to_recover"]
    assert recovery.labels == shown["charts"]["incidents"].labels
    assert recovery.stacks[0].values.count(None) == 6
    [noisy] = shown["noisiest"]
    assert (noisy.asset.name, *noisy.figures[1:4]) == ("load_orders", 1, 1, 3)
    assert 'value="load_orders"' in client.get(noisy.fixes[-1].url).text

    report(*(run(f"w{number // 2}") for number in range(10)))
    regroup()
    with CaptureQueriesContext(connection) as many:
        client.get("/trends/")
    assert len(many) == count


def test_days_are_the_reader_s_and_nights_are_each_person_s_own(client, clock, smtp_receiver):
    ana, kai = make_user(timezone="Europe/Rome"), make_user("kai@example.com", timezone="Asia/Tokyo")
    mail = make_channel("mail", "email", send_recovery=True)
    # In Rome 14:00, 21:59, 00:30 and 07:00. In Tokyo 22:00, 05:59, 08:30 and 15:00.
    for number, (day, hour, minute) in enumerate([(4, 13, 0), (4, 20, 59), (4, 23, 30), (5, 6, 0)]):
        clock.move_to(datetime(2027, 1, day, hour, minute, tzinfo=UTC))
        subscribe(f"job_{number}", mail, ana.email, kai.email)
        report(run(f"job_{number}"))
        check()
    clock.move_to(datetime(2027, 1, 5, 23, 0, tzinfo=UTC))
    report(run("job_0", "successful"))
    check()  # a recovery is no page
    assert len(smtp_receiver.messages) == 10
    Team.objects.create(name="Finance")
    Asset.objects.filter(name="job_2").update(owners=["finance"])

    client.force_login(ana)
    shown = client.get("/trends/").context
    assert [(one.user, one.pages) for one in shown["woken"]] == [(kai, 2), (ana, 1)]
    per_day = {day: one.incidents for day, one in shown["trends"].days.items() if one.incidents}
    assert per_day == {date(2027, 1, 4): 2, date(2027, 1, 5): 2}
    [woken] = client.get("/trends/?team=Finance").context["woken"]
    assert (woken.user, woken.asset.name) == (ana, "job_2")
    assert client.get("/trends/?environment=ci").context["woken"] == []


def test_what_is_counted_ahead_equals_a_fresh_count_for_each_team_and_period(client, clock, monkeypatch):
    Team.objects.create(name="Finance", aliases=["fin"])
    for number in range(12):
        report(run(f"w{number % 3}"), run(f"w{(number + 1) % 3}", "successful"))
        clock.shift(timedelta(days=4))
    client.force_login(make_user(timezone="America/Lima"))
    Asset.objects.filter(name="w1").update(owners=["FIN"])
    monkeypatch.setattr(tally, "MANY_ALERTS", 1)
    tally.keep_tally(timezone.now())
    for query in ("team=&days=7", "team=&days=90", "team=Finance&days=30"):
        kept, waiting = (client.get(f"/trends/?{query}{more}").context for more in ("", "&now"))
        assert kept["counted_ahead"]
        assert "trends" not in waiting
        fresh = waited_for(client.get(f"/trends/?{query}&now", headers={"HX-Request": "true"})).context
        assert kept["trends"].model_dump(exclude={"at"}) == fresh["trends"].model_dump(exclude={"at"})
    assert [row.asset.name for row in kept["noisiest"]] == ["w1"]
    clock.shift(tally.TRENDS_EVERY + tally.USABLE_FOR + timedelta(seconds=1))
    assert not client.get("/trends/").context["counted_ahead"]
    tally.keep_tally(timezone.now())
    assert client.get("/trends/").context["counted_ahead"]


@pytest.mark.parametrize("rows_at_once", [1, 7, 1_000])
def test_medians_are_exact_across_pages_for_any_assets_and_zone(monkeypatch, rows_at_once):
    monkeypatch.setattr(records, "ROWS_AT_ONCE", rows_at_once)
    random, now = Random(rows_at_once), timezone.now()
    report(*(run(f"w{number}") for number in range(60)))
    incidents = list(Incident.objects.order_by("id"))
    for one in incidents:
        one.opened_at = now - timedelta(seconds=random.randrange(1, 16 * 86_400))
        one.acknowledged_at = random.choice(
            [None, one.opened_at + timedelta(minutes=random.randrange(-9, 50))]
        )
        one.recovered_at = random.choice([None, one.opened_at + timedelta(minutes=random.randrange(1, 500))])
        one.resolved_at = one.recovered_at
        one.alerts.update(raised_at=one.opened_at)
    Incident.objects.bulk_update(incidents, ["opened_at", "acknowledged_at", "recovered_at", "resolved_at"])
    ids = [one.asset_id for one in incidents]
    views = [
        View(assets, Period(now.astimezone(ZoneInfo(zone)), 7))
        for assets in (None, frozenset(ids[:40]), frozenset(ids[20:]), frozenset())
        for zone in ("America/Lima", "Asia/Kathmandu")
    ]

    def middle(some, end):
        waits = [max(getattr(one, end) - one.opened_at, timedelta()) for one in some if getattr(one, end)]
        return median(waits) if waits else None

    for (assets, period), trends in zip(views, count_trends(views), strict=True):
        own = [one for one in incidents if assets is None or one.asset_id in assets]
        pairs = [
            (summary, [one for one in own if span.start <= one.opened_at < span.end])
            for summary, span in ((trends.whole, period), (trends.before, period.before))
        ] + [
            (summary, [one for one in own if one.opened_at.astimezone(period.end.tzinfo).date() == day])
            for day, summary in trends.days.items()
        ]
        for summary, some in pairs:
            assert summary.incidents == len(some)
            assert summary.to_acknowledge == middle(some, "acknowledged_at")
            assert summary.to_recover == middle(some, "recovered_at")
