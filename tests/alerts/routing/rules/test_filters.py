"""The filters that read the alert, or where it comes from."""

import pytest
from django.utils import timezone

from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.explain.verdicts import verdicts
from alerts.insight.next_failure import next_failures
from alerts.routing.rules.models import Match, Rule
from tests.support.configuration import assert_survives_a_move
from tests.support.configuration import tocsin as tocsin
from tests.support.factories import report, report_events, run
from tests.support.rules import make_hook, make_rule, result

SOURCES = ["pipeline", "table", "test_case"]
FAILURES = [{"pipeline_status": ["failed"]}, {"build_status": []}, {"test_case_status": ["failed"]}]


@pytest.fixture(autouse=True)
def _hook(db, http_receiver):
    make_hook(http_receiver)


def a_bad_night():
    steps = [
        {"name": "a", "status": "failed", "asset": {"name": "broken"}},
        {"name": "b", "status": "skipped", "asset": {"name": "skipped"}},
    ]
    report(
        run("build", source="dbt", steps=steps),
        run("load", source="airflow", severity="warning"),
        run("trial", source="airflow", environment="pr_7"),
    )
    report_events(result("hard", table="t", source="dbt"), result("soft", "warn", table="t", source="soda"))


def names(asset_ids):
    found = Asset.objects.filter(id__in=list(asset_ids)).values_list("name", flat=True)
    return {name.rpartition(".")[2] for name in found}


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ([], "build broken skipped load hard soft"),
        ([{"severity": ["Critical"]}], "build broken hard"),
        ([{"severity": ["critical"], "include": False}], "skipped load soft"),
        ([{"source": ["DBT"]}], "build broken skipped hard"),
        ([{"source": ["dbt"], "include": False}], "load soft"),
        ([{"severity": ["warning"]}, {"source": ["soda", "dbt"]}], "skipped soft"),
        ([{"environment": ["pr_*"]}], "trial"),
        ([{"environment": ["*"]}, {"source": ["airflow"]}], "load trial"),
        ([{"environment": ["prod"]}, {"source": ["airflow"]}], "load"),
        ([{"environment": ["dev"], "include": False}, {"source": ["airflow"]}], "load"),
    ],
)
def test_delivery_explain_backtests_and_the_bell_agree(filters, expected):
    expected = set(expected.split())
    rule = make_rule(sources=SOURCES, filters=filters, triggers=FAILURES)
    a_bad_night()
    assert names(Match.objects.values_list("alert__asset", flat=True)) == expected
    assert names(a.asset_id for a in Alert.objects.all() if verdicts(a, [rule])[0].matched) == expected

    history = History(timezone.now())
    assert names(history.sorts[sort].asset_id for sort in Plan(history).routes) == expected

    failing = Asset.objects.exclude(name__in=["skipped", "t"]).exclude(type="test_suite")
    hearings = next_failures(dict(failing.values_list("id", "type")), timezone.now())
    assert names(pk for pk, hearing in hearings.items() if hearing.matches) == expected - {"skipped"}


def test_a_verdict_says_what_the_alert_had():
    report(run("load", severity="warning"))
    rule = Rule(sources=["pipeline"], filters=[{"severity": ["critical"]}])
    [verdict] = verdicts(Alert.objects.get(), [rule])
    assert verdict.reason == 'It has the filter "alert severity is critical", and here that is warning.'


@pytest.mark.parametrize(
    ("value", "expected"), [("failed", {"bad", "broke"}), ("failed_only", {"bad"}), ("aborted", {"broke"})]
)
def test_failed_tests_can_be_had_without_aborted_ones(value, expected):
    make_rule(sources=["test_case"], triggers=[{"test_case_status": [value]}])
    report_events(result("bad"), result("broke", "aborted"), result("good", "success"))
    assert names(Alert.objects.values_list("asset", flat=True)) == expected


def test_the_file_takes_and_exports_them(tocsin, monkeypatch):
    monkeypatch.setenv("CHANNEL_HOOK_URL", "https://hooks.example.com/in")
    rule = "rules: [{name: R, sources: table, triggers: [asset_changes], filters: [%s]}]"
    tocsin.apply(rule % "{severity: Critical}, {source: dbt}, {environment: [Prod, '*']}")
    assert Rule.objects.get().filters == [
        {"severity": ["critical"]},
        {"source": ["dbt"]},
        {"environment": ["production", "*"]},
    ]
    [fault] = tocsin.refusal(rule % "{severity: critcal}")
    assert 'Did you mean "critical"?' in fault
    assert_survives_a_move(tocsin)
