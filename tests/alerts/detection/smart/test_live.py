import random
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.accounts.models import AuditEntry
from alerts.detection.expectations.configure import save_terms
from alerts.detection.expectations.models import Terms
from alerts.detection.smart.configure import forget_entity, save_settings
from alerts.detection.smart.models import Batch, Entity, Pattern, SmartSettings
from alerts.detection.smart.policy import GLOBAL, Choices, policies_of
from alerts.detection.smart.reports import BATCH_REPORTS
from alerts.detection.smart.simulate import simulate
from alerts.detection.smart.store import store_batches
from alerts.facts.catalog.models import Asset
from alerts.facts.uptime.heartbeat import beat
from alerts.system.tasks import check_stalls
from tests.support.factories import check, make_webhook, make_workflow, report, run
from tests.support.silence import ago, alerts, batch, be_down, feed, look, wait
from tests.support.smart import DRIFT, DRIFTED, STALL, flowing

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def statuses():
    return list(Pattern.objects.with_shown_status().order_by("pk").values_list("shown_status", flat=True))


def test_an_alert_reaches_the_pipelines_own_channel_and_its_recovery_resolves_it(http_receiver):
    make_webhook(http_receiver, workflows=["orders_cdc"])
    feed(batch(**DRIFTED), batch("other", **DRIFTED))
    check()
    [request] = http_receiver.requests_to("hook")
    first = request.json["data"]["alerts"][0]
    assert (first["kind"], first["title"]) == (DRIFT, "invoices in orders_cdc has drifted from its source")
    assert (first["details"]["entity"], first["details"]["drift_percent"]) == ("invoices", 10)
    feed(batch(source_rows=100, target_rows=100))
    assert alerts() == [(DRIFT, "resolved"), (DRIFT, "open")]


def test_a_recovery_does_not_resolve_the_episode_after_it_in_the_same_list():
    targets = {60: 50, 40: 100, 20: 50}
    feed(*(batch(at=ago(minutes=age), source_rows=100, target_rows=rows) for age, rows in targets.items()))
    assert alerts() == [(DRIFT, "resolved"), (DRIFT, "open")]


def test_history_raises_nothing_but_a_problem_that_goes_on_is_told(clock):
    feed(batch(at=ago(days=3), **DRIFTED))
    wait(clock, minutes=1)
    assert alerts() == []
    feed(batch(**DRIFTED))
    assert alerts() == [(DRIFT, "open")]


def test_a_stall_is_told_once_and_ends_with_the_next_batch(clock):
    flowing()
    wait(clock, minutes=4, seconds=50)
    assert alerts() == []
    wait(clock, seconds=20)
    wait(clock, hours=2)
    assert (alerts(), statuses()) == ([(STALL, "open")], ["CRITICAL"])
    feed(batch())
    assert (alerts(), statuses()) == ([(STALL, "resolved")], ["HEALTHY"])


def test_a_backfill_is_no_stall_between_its_requests(clock):
    feed(batch(at=ago(hours=3)))
    wait(clock, seconds=5)
    feed(batch())
    wait(clock, minutes=1)
    assert alerts() == []


def test_a_batch_that_awaits_its_judge_is_no_stall(clock):
    flowing()
    clock.shift(timedelta(minutes=4))
    store_batches(BATCH_REPORTS.validate_python([batch()]))
    wait(clock, minutes=2)
    assert alerts() == []


def test_a_restart_gives_grace_once_and_frequent_runs_do_not_hide_a_stall(clock):
    flowing()
    for expected in ([], [], [], [(STALL, "open")]):
        clock.shift(timedelta(minutes=3))
        report(run("orders_cdc", "running", started_at=ago()))
        wait(clock, seconds=30)
        assert alerts() == expected


def test_silence_while_tocsin_was_down_counts_from_its_return(clock):
    flowing("returns")
    flowing("gone")
    be_down(clock, days=3)
    wait(clock, minutes=4)
    assert alerts() == []
    feed(batch("returns"))
    wait(clock, minutes=2)
    assert alerts("title") == [("gone in orders_cdc has stalled",)]


def test_workers_accuse_nobody_while_the_web_processes_are_down(clock):
    flowing()
    beat()
    clock.shift(timedelta(hours=1))
    check_stalls()
    assert alerts() == []


def test_a_stall_that_began_while_the_workers_were_down_for_days_is_still_sent(clock, http_receiver):
    make_webhook(http_receiver, workflows=["orders_cdc"])
    flowing()
    wait(clock, days=2)
    check()
    assert len(http_receiver.requests) == 1


def test_any_number_of_stalls_costs_the_same_queries(clock):
    def queries(count):
        feed(*(batch(f"e{n}", f"p{count}-{n % 10}") for n in range(count)))
        wait(clock, seconds=1)
        with CaptureQueriesContext(connection) as captured:
            wait(clock, minutes=11)
        return len(captured)

    assert queries(10) == queries(1_000)
    assert alerts() == [(STALL, "open")] * 1_010


def test_a_paused_pipeline_does_not_stall_and_has_its_grace_when_resumed(clock):
    flowing()
    wait(clock, minutes=6)
    save_terms({make_workflow("orders_cdc").pk: Terms(paused=True)})
    wait(clock, days=3)
    save_terms({make_workflow("orders_cdc").pk: Terms()})
    wait(clock, minutes=9)
    assert (alerts(), statuses()) == ([(STALL, "resolved")], ["HEALTHY"])
    wait(clock, minutes=2)
    assert alerts() == [(STALL, "resolved"), (STALL, "open")]


def test_error_is_kept_for_a_failure_of_the_pipeline_itself():
    feed(batch(**DRIFTED))
    report(run("orders_cdc", will_retry=True))
    assert statuses() == ["WARNING"]
    report(run("orders_cdc"))
    assert statuses() == ["ERROR"]
    report(run("orders_cdc", "running"))
    assert statuses() == ["WARNING"]


def test_a_pipeline_inherits_live_whatever_it_does_not_override():
    pk = make_workflow("orders_cdc").pk
    save_settings({pk: Choices({"drift_percent": 5})})
    save_settings({GLOBAL: Choices({"drift_percent": 20, "stall_minutes": 60, "cooldown_minutes": 15})})
    settings = policies_of([pk])[pk].settings
    assert (settings.drift_percent, settings.stall_minutes) == (5, 60)
    assert SmartSettings.objects.get(asset=None).overrides == {"drift_percent": 20, "stall_minutes": 60}
    feed(batch(**DRIFTED), batch(pipeline="other", **DRIFTED))
    assert alerts("asset__name") == [("orders_cdc",)]


def test_new_settings_move_deadlines_and_end_what_is_switched_off(clock):
    save_settings({GLOBAL: Choices({"stall_minutes": 600})})
    flowing()
    feed(batch(**DRIFTED))
    wait(clock, minutes=20)
    save_settings({GLOBAL: Choices({"drift_enabled": False})})
    wait(clock, seconds=20)
    assert alerts() == [(DRIFT, "resolved"), (STALL, "open")]


def test_only_listed_entities_are_monitored(clock):
    pk = make_workflow("orders_cdc").pk
    save_settings({pk: Choices(entities=["Invoices", "ord*", "a[0]"])})
    feed(*(batch(name, **DRIFTED) for name in ("invoices", "orders", "a[0]", "scratch")))
    assert [details["entity"] for (details,) in alerts("details")] == ["invoices", "orders", "a[0]"]
    save_settings({pk: Choices(entities=["orders"])})
    wait(clock, hours=1)
    assert alerts() == [(DRIFT, "resolved"), (DRIFT, "open"), (DRIFT, "resolved"), (STALL, "open")]


def test_settings_made_for_a_name_cover_each_source_that_reports_it():
    declared = Asset.objects.create(name="orders_cdc", any_source=True)
    save_settings({declared.pk: Choices({"drift_enabled": False})})
    feed(batch(source="eu", **DRIFTED), batch(source="us", **DRIFTED))
    assert (Entity.objects.count(), alerts()) == (2, [])


def test_changes_of_settings_are_audited_and_judging_is_not(clock):
    pk = make_workflow("orders_cdc").pk
    AuditEntry.objects.all().delete()
    save_settings({GLOBAL: Choices({"drift_percent": 1})})
    save_settings({GLOBAL: Choices()})
    save_terms({pk: Terms("@hourly")})
    report(run("orders_cdc", "running"))
    wait(clock, hours=2)
    save_terms({pk: Terms("@daily")})
    entries = AuditEntry.objects.order_by("id")
    assert [entry.object_repr for entry in entries] == [
        *["Smart alerts of all pipelines"] * 2,
        *["Run expectations of orders_cdc"] * 2,
    ]
    assert entries[3].changes == {"schedule": ["@hourly", "@daily"]}


def test_forgetting_an_entity_resolves_its_alerts():
    feed(batch(**DRIFTED), batch("other", **DRIFTED))
    forget_entity(Entity.objects.get(key="invoices"))
    assert alerts() == [(DRIFT, "resolved"), (DRIFT, "open")]
    assert (Batch.objects.count(), Pattern.objects.count()) == (1, 1)


@pytest.mark.parametrize("seed", range(3))
def test_simulate_lists_what_fired_live(clock, seed):
    chance = random.Random(seed)
    look()
    for step in range(70):
        odd = step > 25 and chance.random() < 0.15
        rows, latency_ms = (chance.choice([50, 9000]), 700_000) if odd else (chance.gauss(1000, 20), 800)
        feed(batch(rows=rows, latency_ms=latency_ms))
        if chance.random() < 0.1:
            report(run("orders_cdc", "running", started_at=ago(seconds=chance.choice([-1, 30]))))
        wait(clock, minutes=chance.choice([1] * 8 + [7, 25]))
    simulation = simulate(list(Entity.objects.all()), {}, timezone.now())
    fired = sorted((f.at, f.type, f.severity, f.message) for _, f in simulation.fired)
    assert fired == sorted(alerts("occurred_at", "kind", "severity", "summary"))
    assert len({kind for _, kind, _, _ in fired}) == 4


def test_a_simulation_that_would_be_too_large_takes_the_newest_batches(monkeypatch):
    monkeypatch.setattr("alerts.detection.smart.simulate.MOST_BATCHES", 50)
    feed(*(batch(name, at=ago(minutes=age)) for name in "ab" for age in range(100)))
    for entities in (Entity.objects.all(), Entity.objects.filter(key="a")):
        simulation = simulate(list(entities), {}, timezone.now())
        assert 25 <= simulation.batches <= 50
        assert ago(minutes=51) < simulation.since
