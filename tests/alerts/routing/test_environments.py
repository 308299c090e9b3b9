from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event
from alerts.incidents.alerts.models import Incident
from alerts.insight.backtest.excerpt import Excerpt
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.report import MessageCount, tallies
from alerts.insight.explain.explaining import explain
from alerts.insight.explain.question import Question
from alerts.routing.workflows.subscriptions import save_choices
from tests.support import silence
from tests.support.causes import DOWN, incidents
from tests.support.configuration import tocsin as tocsin
from tests.support.factories import check, make_channel, make_user, report, report_events, run
from tests.support.incidents import Team
from tests.support.lineage import JobRun, dataset, emit
from tests.support.rules import alerts, make_hook, make_rule, result, titles

pytestmark = pytest.mark.django_db


def assets():
    return sorted(Asset.objects.values_list("name", "environment"))


def links():
    ends = [f"{end}_asset__{field}" for end in ("from", "to") for field in ("name", "environment")]
    return set(Asset.upstream.through.objects.values_list(*ends))


def pick(environment, channel, *recipients):
    save_choices({Asset.objects.get(environment=environment).pk: {channel.pk: recipients}})


@pytest.mark.parametrize("spelling", [None, "", " ", "prod", "PROD", "Production ", "prd", "Live"])
def test_production_has_several_spellings(spelling):
    report(run(), run(environment=spelling), run(environment="CI"), run(environment=" ci"))
    assert assets() == [("load_orders", "ci"), ("load_orders", "production")]


def test_a_laptop_neither_pages_nor_resolves_production(http_receiver, clock, wait):
    team = Team(http_receiver, "load_orders")
    make_hook(http_receiver, "everything")
    make_rule(destinations=[{"channel": "everything"}])
    make_hook(http_receiver, "fallback", fallback=True)
    report(run(environment="dev"))
    wait(minutes=30)
    assert (http_receiver.requests, alerts("title")) == ([], ["[dev] load_orders failed"])

    report(run())
    wait(minutes=1)
    report(run(status="successful", environment="dev"))
    wait(minutes=60)
    assert team.actions == ["trigger"]
    assert dict(Incident.objects.values_list("asset__environment", "state")) == {
        "dev": "resolved",
        "production": "open",
    }


def test_explain_says_why_the_rule_and_the_fallback_kept_silent(http_receiver):
    make_hook(http_receiver)
    make_hook(http_receiver, "fallback", fallback=True)
    make_rule()
    report(run(environment="dev"))
    check()

    def because(**asked):
        return explain(Question(workflow="load_orders", **asked), lambda _: True)[1][0].answer.because

    assert "only in: dev" in because()
    assert 'asks for the environment "dev"' in because(environment="Dev", channel="hook")
    assert "only of production" in because(environment="dev", channel="fallback")


def test_channels_picked_for_that_very_workflow_hear_and_see_the_environment(http_receiver, smtp_receiver):
    report(run(status="successful", environment="staging"), run(status="successful", environment="dev"))
    pick("staging", make_hook(http_receiver))
    pick("dev", make_channel("mail", "email"), make_user().email)
    report(run(), run(environment="staging"), run(environment="dev"))
    check()
    assert titles(http_receiver) == [["[staging] load_orders failed"]]
    assert http_receiver.requests[0].json["data"]["alerts"][0]["asset"]["environment"] == "staging"
    [mail] = smtp_receiver.messages
    assert all("[dev] load_orders" in mail.get_body(part).get_content() for part in (["html"], ["plain"]))


@pytest.mark.parametrize(
    ("filters", "heard"),
    [
        ([], ["load_orders failed"]),
        ([{"environment": ["Staging"]}], ["[staging] load_orders failed"]),
        ([{"environment": ["prod", "dev"]}], ["[dev] load_orders failed", "load_orders failed"]),
        ([{"environment": ["dev"], "include": False}], ["load_orders failed"]),
    ],
)
def test_a_rule_reaches_only_the_environments_that_it_names(http_receiver, filters, heard):
    make_hook(http_receiver)
    make_rule(filters=filters)
    report(*(run(environment=name) for name in ("dev", "staging", "production")))
    check()
    assert sorted(title for message in titles(http_receiver) for title in message) == heard


def test_a_pattern_reaches_only_the_environment_that_it_names(tocsin):
    tocsin.apply(
        """
        workflows:
          - {match: "load_*", owners: [Finance]}
          - {match: "load_*", environment: staging, severity: info}
        """
    )
    report(*(run(environment=name) for name in ("dev", "staging", "production")))
    assert list(Asset.objects.order_by("environment").values_list("owners", "severity")) == [
        ([], ""),
        (["Finance"], ""),
        ([], "info"),
    ]


def test_an_entry_by_bare_name_is_production_s_and_another_must_be_named(tocsin, http_receiver):
    for name in ("hook", "staging"):
        make_hook(http_receiver, name)
    text = """
        workflows:
          - {name: load_orders, alerts: [hook], upstream: [extract], severity: warning}
          - {name: load_orders, environment: Staging, alerts: [staging], upstream: [extract]}
        assets:
          - {name: shop.orders, environment: staging, runbook: Ask Ana, channels: [finance]}
    """
    tocsin.apply(text)
    report(*(run(source="cron", environment=name) for name in ("dev", "staging", "prod")))
    tocsin.apply(text)
    report(run(source="airflow", environment="dev"))
    check()
    assert titles(http_receiver) == [["load_orders failed"]]
    assert titles(http_receiver, "staging") == [["[staging] load_orders failed"]]
    assert links() == {("load_orders", name, "extract", name) for name in ("production", "staging")}

    exported = tocsin.export()
    Asset.objects.all().delete()
    tocsin.apply(exported[exported.index("workflows:") :])
    assert tocsin.export() == exported
    assert Asset.objects.get(name="shop.orders", environment="staging").runbook == "Ask Ana"


def test_what_a_report_names_is_in_its_environment():
    step = {"name": "orders", "status": "failed", "asset": {"name": "shop.orders"}}
    report(run(environment="ci", upstream=["extract"], steps=[step]))
    report_events(
        result(environment="ci"), {"type": "asset", "name": "a", "upstream": "b", "environment": "ci"}
    )
    assert {environment for _, environment in assets()} == {"ci"}
    report_events(result(status="success"))
    assert set(alerts("state")) == {"open"}


def test_the_same_error_ties_only_workflows_of_one_environment():
    report(*(run(name, error=DOWN, environment="ci") for name in "ab"))
    report(*(run(name, error=DOWN) for name in "cd"))
    assert incidents() == [("a", ["b"]), ("c", ["d"])]


def test_two_airflows_may_use_one_run_id():
    job = JobRun("nightly")
    data = {"inputs": [dataset("raw")], "outputs": [dataset("orders")]}
    emit(job.event("FAIL", 5, "Disk full", **data), job.event("COMPLETE", 9, **data) | {"environment": "ci"})
    latest = Asset.objects.workflows().values_list("environment", "latest__status")
    assert dict(latest) == {"production": "failed", "ci": "successful"}
    assert {(below, above) for _, below, _, above in links()} == {("ci", "ci"), ("production", "production")}


@pytest.mark.parametrize(
    ("own", "status", "severity"),
    [
        (None, "failed", "critical"),
        ("WARN", "failed", "warning"),
        ("info", "running_error", "info"),
        ("critical", "aborted", "warning"),
        ("critical", "partial_success", "warning"),
        ("info", "aborted", "info"),
    ],
)
def test_a_failure_has_its_workflow_s_severity(own, status, severity):
    report(run(status=status, severity=own))
    assert alerts("severity") == [severity] == list(Incident.objects.values_list("severity", flat=True))


def test_a_missed_run_has_its_workflow_s_severity(tocsin, clock):
    tocsin.apply("workflows: [{name: load_orders, schedule: 10m, grace: 1m, severity: warning}]")
    silence.wait(clock, minutes=15)
    assert alerts("kind", "severity") == [("run_missed", "warning")]


@pytest.mark.parametrize(("severity", "at_night"), [("", 1), ("warning", 0)])
def test_a_backtest_goes_by_today_s_severity_and_by_environment(tocsin, clock, severity, at_night):
    two_at_night = (timezone.now() - timedelta(days=3)).replace(hour=2).isoformat()
    report(run(ended_at=two_at_night), run("other", ended_at=two_at_night, environment="ci"))
    tocsin.apply(
        f"""
        quiet_hours: [{{name: Night, start: "22:00", end: "08:00", everyone: true, allow_critical: true}}]
        workflows: [{{name: load_orders, severity: "{severity}"}}]
        """
    )
    make_channel("chat", "slack", pace="immediate", url="https://example.com/chat", fallback=True)
    history = History(timezone.now())
    plan = Plan(history)
    counted = tallies(history, Excerpt(history, plan), plan)
    assert counted == {"chat": MessageCount(messages=1, at_night=at_night, alerts=1)}


def test_a_result_s_severity_is_not_its_test_s():
    report_events(result(status="warn", runbook="Ask Ana"))
    assert Asset.objects.values_list("severity", "runbook").get(type="test_case") == ("", "Ask Ana")
    assert Event.objects.get().data["severity"] == "warning"
