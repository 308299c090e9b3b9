from datetime import timedelta

import pytest
from auditlog.models import LogEntry
from django.utils import timezone

from alerts.accounts.audit.trail import Action
from alerts.detection.expectations.configure import save_terms
from alerts.detection.expectations.models import Terms
from alerts.detection.judging import judge_backlog
from alerts.detection.retirement import retire, revive
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.reports import RUN_REPORTS
from alerts.facts.workflows.store import store_runs
from alerts.insight.overview.unheard import shortfalls
from tests.support import silence
from tests.support.factories import Api, make_workflow, report, report_events, run
from tests.support.incidents import Team, incident_of

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
ANA = "ana@example.com"


def retire_named(*names):
    ids = Asset.objects.filter(name__in=names).values_list("id", flat=True)
    return retire(list(ids), ANA, timezone.now())


def retired():
    return sorted(Asset.objects.retired().values_list("name", flat=True))


def test_retiring_closes_the_page_and_claims_no_recovery(http_receiver, wait):
    team = Team(http_receiver, "load_orders")
    report(run())
    wait(seconds=2)
    assert len(retire_named("load_orders")) == 1
    assert retire_named("load_orders") == []
    wait(seconds=2)

    assert team.actions == ["trigger", "resolve"]
    last_word = str(http_receiver.requests_to("chat")[1].json).lower()
    assert "resolved by ana" in last_word
    assert "recover" not in last_word
    assert list(incident_of().activities.values_list("by", "detail")) == [(ANA, "Its asset was retired")]
    assert LogEntry.objects.get(action=Action.RETIRED).actor_email == ANA
    assert shortfalls(timezone.now()).workflows == 0


def test_a_follower_on_another_asset_stays_open():
    report(run("extract", error="Refused"), run("load", upstream=[{"type": "pipeline", "name": "extract"}]))
    retire_named("extract")
    assert (incident_of("extract").state, incident_of("load").state) == ("resolved", "open")


@pytest.mark.parametrize("schedule", ["0 * * * *", "1h"])
def test_nothing_is_expected_until_a_report_and_then_only_from_there_on(clock, schedule):
    save_terms({make_workflow("load_orders").pk: Terms(schedule=schedule, longest=timedelta(hours=9))})
    report(run(status="running"))
    retire_named("load_orders")
    silence.wait(clock, days=3)
    report(run(status="pending"))
    silence.wait(clock, minutes=10)
    assert (retired(), silence.alerts()) == ([], [])
    silence.wait(clock, minutes=70)
    assert silence.alerts() == [("run_missed", "open")]


def test_a_stall_ends_by_retirement_and_is_watched_again_after_a_batch(clock):
    silence.feed(silence.batch())
    silence.wait(clock, hours=1)
    retire_named("orders_cdc")
    silence.wait(clock, days=3)
    assert (incident_of("orders_cdc").resolved_by, len(silence.alerts())) == (ANA, 1)
    silence.feed(silence.batch())
    silence.wait(clock, minutes=1)
    assert (retired(), len(silence.alerts())) == ([], 1)
    silence.wait(clock, hours=1)
    assert incident_of("orders_cdc").state == "open"


def test_a_new_failure_revives_and_pages(http_receiver, wait):
    team = Team(http_receiver, "load_orders")
    retire_named("load_orders")
    report(run())
    wait(seconds=2)
    assert (retired(), team.open_pages) == ([], ["triggered"])


def test_history_and_what_was_reported_before_revive_nothing(http_receiver, wait, clock):
    team = Team(http_receiver, "load_orders")
    store_runs(RUN_REPORTS.validate_python([run()]))
    clock.shift(timedelta(seconds=1))
    retire_named("load_orders")
    judge_backlog()
    report(run(ended_at=silence.ago(days=9)))
    wait(seconds=2)
    assert (retired(), incident_of().state, team.actions) == (["load_orders"], "resolved", [])


def test_a_tables_tests_go_and_come_back_with_it(clock):
    result = {"type": "test_result", "table": "orders", "test": "unique", "status": "failed"}
    report_events(result, result | {"table": "payments"})
    table = Asset.objects.get(name="orders")
    both = sorted(["orders", table.downstream.get().name])
    retire_named("orders")
    assert retired() == both
    revive([table.pk], ANA, timezone.now())
    assert retired() == []
    retire_named("orders")
    clock.shift(timedelta(hours=1))
    report_events(result | {"status": "success"})
    assert retired() == []


def test_the_api_retires_all_or_none_and_only_for_those_who_may():
    ids, api = [make_workflow(name).pk for name in "abc"], Api("operator")
    assert Api("viewer").post(f"assets/{ids[0]}/retire").status_code == 403
    assert api.post("assets/retire", {"ids": [ids[0], 987654]}).status_code == 404
    assert retired() == []
    assert api.post("assets/retire", {"ids": ids[:2]}).status_code == 200
    assert [asset["name"] for asset in api.get("assets").json()["items"]] == ["c"]
    assert api.post(f"assets/{ids[0]}/revive").json()["retired_at"] is None
    assert [asset["name"] for asset in api.get("assets", retired=True).json()["items"]] == ["b"]
