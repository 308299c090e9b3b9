"""Which facts become alerts, and when those end."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import WORKFLOW_KINDS, Alert, Kind
from alerts.insight.explain.verdicts import verdicts
from alerts.routing.raising import Finding, raise_alerts
from alerts.routing.rules import trigger_inputs
from alerts.routing.rules.models import Match, Rule
from alerts.routing.rules.rule_set import current_rules
from alerts.routing.rules.vocabulary import TRIGGERS
from deliveries.models import Notice
from tests.support.factories import check, deliver, log_rows, make_user, report, report_events, run, subscribe
from tests.support.rules import (
    alerts,
    deliver_after_the_window,
    describe,
    drop_a_column,
    make_hook,
    make_rule,
    result,
    schema,
    titles,
)

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def hook(db, http_receiver, clock):
    return make_hook(http_receiver, send_recovery=True)


def minutes_ago(minutes):
    return (timezone.now() - timedelta(minutes=minutes)).isoformat()


def contract(status, ago):
    return {"type": "contract_status", "contract": "orders_v1", "status": status, "at": minutes_ago(ago)}


def test_a_failed_run_has_one_alert_and_one_message_however_many_rules_match(http_receiver, hook):
    make_rule("One")
    make_rule("Two", triggers=[{"pipeline_status": ["failed"]}])
    subscribe("load_orders", hook)
    report(run())
    deliver()
    check()
    assert titles(http_receiver) == [["load_orders failed"]]
    assert Alert.objects.get().matches.count() == 2


def test_other_facts_raise_nothing_without_a_matching_rule_that_has_a_destination():
    make_rule("No destination", ["pipeline", "test_case"], destinations=[])
    make_rule("Inactive", ["pipeline", "test_case"], active=False)
    make_rule("Others", ["pipeline", "test_case"], filters=[{"name": ["other"]}])
    report(run(status="successful"))
    report_events(result())
    assert (Alert.objects.count(), Event.objects.count()) == (0, 1)


def test_a_success_is_told_once_and_is_neither_open_nor_recovered(http_receiver, smtp_receiver, clock):
    destinations = [{"channel": "hook"}, {"emails": ["ana@example.com"]}]
    make_rule(triggers=[{"pipeline_status": ["successful"]}], destinations=destinations)
    success = run(status="successful")
    report(success, run(status="pending"), run(status="successful", ended_at=minutes_ago(25 * 60)))
    deliver()
    report(success | {"url": "https://example.com/run"})
    clock.shift(timedelta(minutes=1))
    check()
    assert titles(http_receiver) == [["load_orders succeeded"]]
    assert alerts("kind", "severity", "state") == [("run_status", "info", "resolved")]
    [mail] = smtp_receiver.messages
    assert "recovered" not in mail.get_body(["plain"]).get_content().lower()


def test_pending_and_then_running_is_one_event():
    make_rule(triggers=[{"pipeline_status": ["pending"]}])
    pending = run(status="pending")
    report(pending)
    report(pending | {"status": "running"})
    assert alerts("title") == ["load_orders is pending"]


def test_every_failing_result_fires_and_a_pass_resolves_them_even_without_the_rule():
    rule = make_rule(sources=["test_case"], triggers=[{"test_case_status": ["failed"]}])
    report_events(result(at=minutes_ago(3)), result(at=minutes_ago(2)), result("unique"))
    rule.delete()
    report_events(result(status="success", at=minutes_ago(1)))
    assert alerts("state") == ["resolved", "resolved", "open"]


def test_a_failure_that_is_reported_after_the_pass_that_followed_it_is_resolved():
    make_rule(sources=["test_case"], triggers=[{"test_case_status": ["failed"]}])
    report_events(result(status="success", at=minutes_ago(20)))
    report_events(result(at=minutes_ago(30)), result(at=minutes_ago(10)))
    assert alerts("state") == ["resolved", "open"]


def test_history_is_kept_and_never_sent(http_receiver):
    make_rule(sources=["test_case", "table"])
    old = minutes_ago(25 * 60)
    report_events(result(at=old), schema("id", "total", at=minutes_ago(26 * 60)), schema("id", at=old))
    check()
    assert (alerts("kind"), titles(http_receiver)) == (["schema_drift"], [])


def test_only_a_change_of_a_contracts_status_fires_in_whatever_order_it_comes():
    make_rule(sources=["data_contract"], triggers=[{"contract_status": ["failed"]}])
    report_events(contract("success", 9), contract("failed", 7), contract("failed", 6))
    report_events(contract("failed", 8))
    report_events(contract("failed", 5))
    assert alerts("title", "state") == [("Contract orders_v1 failed", "open")]
    report_events(contract("success", 4), contract("failed", 3))
    assert alerts("state") == ["resolved", "open"]


def test_a_suite_gives_one_summary_when_it_completes():
    make_rule(sources=["test_suite"])
    suite = {"type": "suite_run", "suite": "nightly"}
    report_events(suite | {"status": "running"}, suite | {"passed": 1200, "failed": 2})
    assert alerts("title", "summary") == [("Suite nightly failed", "Passed: 1,200. Failed: 2.")]


def test_metric_updates_fire_unless_a_bot_is_excluded():
    make_rule(sources=["table"], triggers=[{"metric_updates": []}], filters=[{"bot": True, "include": False}])
    metrics = {"type": "table_metrics", "table": "shop.orders"}
    report_events(metrics | {"row_count": 5, "is_bot": True}, metrics | {"row_count": 7})
    assert alerts("kind", "summary") == [("metrics_updated", "Rows: 7.")]


def test_schema_changes_fire_by_the_kind_of_change(http_receiver):
    make_rule(sources=["table"], triggers=[{"schema_changes": ["deleted"]}])
    report_events(schema("id", table="grows"), schema("id", "total", table="grows"))
    drop_a_column()
    deliver()
    assert titles(http_receiver) == [["The schema of shop.orders changed"]]
    assert http_receiver.requests[0].json["data"]["alerts"][0]["summary"] == "Deleted: total (int)."


def test_a_check_is_filtered_by_its_table_too(http_receiver, clock):
    describe("shop.orders", domain="Sales", owners=["ana@example.com"])
    filters = [{"domain": ["sales"]}, {"owner": ["Ana@example.com"]}, {"name": ["shop.orders"]}]
    make_rule(sources=["test_case"], filters=filters)
    report_events(result(), result(table="shop.refunds"))
    deliver_after_the_window(clock)
    assert titles(http_receiver) == [["Test not_null failed on shop.orders"]]


def test_a_new_rule_does_not_send_what_was_already_delivered(http_receiver):
    subscribe("load_orders", make_hook(http_receiver, "old", pace="check"))
    report(run())
    check()
    make_rule()
    check()
    assert (len(titles(http_receiver, "old")), titles(http_receiver)) == (1, [])


def test_any_fact_can_be_explained_against_an_unsaved_rule():
    report(run())
    report_events(schema("id"), contract("failed", 2), contract("failed", 1))
    rule = Rule(sources=["pipeline", "table", "data_contract"])
    facts = [Run.objects.get(), Alert.objects.get(), *Event.objects.order_by("id")]
    everything = "is among its asset types, it has no filter, and every event triggers it."
    assert sorted(verdicts(fact, [rule])[0].reason for fact in facts) == [
        f"Data Contract {everything}",
        f"Pipeline {everything}",
        f"Pipeline {everything}",
        "The contract's status did not change, so no rule sees it.",
        "The snapshot changed no column, so no rule sees it.",
    ]


def test_rules_are_read_again_only_when_one_has_changed(django_assert_num_queries):
    rule = make_rule()
    rule_set = current_rules()
    with django_assert_num_queries(1):
        assert current_rules() is rule_set
    rule.active = False
    rule.save()
    assert not current_rules()


def test_judging_takes_as_many_queries_for_many_facts_and_rules_as_for_few(smtp_receiver):
    def queries(size):
        for n in range(size):
            destinations = [
                {"channel": "hook"},
                {"internal": "owners", "downstream": 2},
                {"internal": "admins"},
            ]
            make_rule(f"{size} {n}", ["pipeline", "test_case"], destinations)
        with CaptureQueriesContext(connection) as captured:
            owners = {"owners": ["ana@example.com"]}
            statuses = ("failed", "successful")
            report(*(run(f"w{size}{n}{s}", s, **owners) for n in range(size) for s in statuses))
            report_events(*(result(table=f"t{size}{n}", **owners) for n in range(size)))
        return len(captured)

    queries(1)  # makes the installation's mail channel
    assert queries(2) == queries(12)


def test_opening_an_alerts_page_records_nothing(client):
    report(run())
    make_rule(destinations=[{"channel": "hook"}, {"internal": "owners"}])
    client.force_login(make_user())
    assert "The rule &quot;Rule&quot;" in client.get(f"/alerts/{Alert.objects.get().pk}/").text
    assert (Match.objects.count(), log_rows()) == (0, [])


@pytest.mark.parametrize("kind", sorted(WORKFLOW_KINDS | {Kind.CHANNEL_FAILING}))
def test_each_kind_that_needs_no_rule_has_a_trigger_of_its_own(kind):
    trigger, [value], *_ = trigger_inputs.of_alert(kind, {})
    asset = Asset.objects.create(name="a", type=min(TRIGGERS[trigger].sources))
    make_rule("Asks", [asset.type], triggers=[{trigger: [value]}])
    make_rule("Does not", [asset.type], triggers=[{trigger: list(TRIGGERS[trigger].values.keys() - {value})}])
    now = timezone.now()
    raise_alerts([Finding("key", asset.pk, kind, "problem", "warning", "Title", "", now)], now)
    assert Notice.objects.get().reason == 'The rule "Asks"'
    assert Match.objects.get().rule.name == "Asks"
