import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from ruamel.yaml import YAML

from alerts.accounts.models import User
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.reports import RunReport
from alerts.facts.workflows.store import store_runs
from alerts.routing.escalation.models import Policy
from alerts.routing.workflows.subscriptions import save_choices
from channels.models import Channel
from config.file.patterns import UNSET
from config.file.workflow_keys import exported_keys
from tests.support.configuration import assert_survives_a_move
from tests.support.factories import check, make_channel, make_user, report, run

FINANCE = 'workflows: [{match: "fin_*", owners: [Finance], severity: warning, alerts: [room]}]'
OF_FINANCE = {"owners": ["Finance"], "severity": "warning", "alerts": [{"channel": "room"}]}
EVERY_KEY = """
    display_name: Money, description: Pays, link: "https://example.com/a", runbook: Call, severity: info,
    domain: Fin, tags: [gold], owners: [Finance], followers: [a], assignees: [b], mentions: [c],
    channels: [room], upstream: [ingest], alerts: [room, {channel: mail, recipients: [ana@example.com]}],
    escalation: Night, alert_after_failures: 2, summarise_repeats: 2h, schedule: "0 2 * * *",
    timezone: Europe/Rome, holidays: [IT], grace: 1h,
    longest_duration: 2h, shortest_duration: 1m, paused: true,
    smart_alerts: {sensitivity: high}
"""
NIGHT = "escalation_policies: [{name: Night, steps: [{after: 15m, channels: [room]}]}]\n"


@pytest.fixture(autouse=True)
def _channels(db, monkeypatch):
    monkeypatch.setenv("CHANNEL_ROOM_URL", "https://hooks.example.com/room")
    make_channel("room", "slack", url="https://hooks.example.com/room")
    make_channel("mail", "email")


def keys(name, **more):
    asset = Asset.objects.get(name=name, **more)
    return exported_keys([asset])[asset.pk]


def exported(tocsin):
    return YAML(typ="safe").load(tocsin.export()).get("workflows", [])


def test_the_first_failure_of_a_workflow_first_seen_later_goes_by_the_pattern(tocsin, http_receiver):
    make_channel("hook", url=http_receiver.url("/in"))
    assert tocsin.apply(FINANCE.replace("room", "hook")).startswith("+ workflow pattern fin_*\n")
    assert not Asset.objects.exists()
    report(run("FIN_close"), run("hr"), run("fin_close", environment="dev"))
    check()
    [request] = http_receiver.requests_to("/in")
    [alert] = request.json["data"]["alerts"]
    assert (alert["asset"]["name"], alert["severity"]) == ("FIN_close", "warning")


def test_every_key_reaches_present_and_later_workflows_as_a_named_entrys_does(tocsin):
    make_user("ana@example.com")
    report(run("fin_old"))
    file = NIGHT + f'workflows: [{{match: "fin_*", {EVERY_KEY}}}, {{name: named, {EVERY_KEY}}}]'
    tocsin.apply(file.encode())
    report(run("fin_new"))
    assert keys("fin_new") == keys("fin_old") == keys("named")
    assert keys("named").keys() == UNSET.keys()
    assert tocsin.apply(file.encode(), "--prune") == "No changes.\n"
    assert [entry.get("name") for entry in exported(tocsin)] == [None, "named"]
    assert_survives_a_move(tocsin)


def test_for_each_key_a_named_entry_wins_and_then_the_last_pattern(tocsin):
    tocsin.apply("""
        workflows:
          - {name: fin_pay, severity: critical, alerts: []}
          - {match: "*", alerts: [room], tags: [all], owners: [Data]}
          - {match: "fin_*", owners: [Finance], severity: warning}
          - {match: "*", source: dagster, tags: [dagster], severity: info}
    """)
    report(run("fin_a", source="airflow"), run("hr", source="dagster"), run("fin_pay", source="dagster"))
    report(run("fin_pay", source="airflow"))
    assert keys("fin_a") == OF_FINANCE | {"tags": ["all"]}
    assert keys("hr") == OF_FINANCE | {"tags": ["dagster"], "owners": ["Data"], "severity": "info"}
    assert keys("fin_pay", source="dagster") == {
        "owners": ["Finance"],
        "severity": "critical",
        "tags": ["dagster"],
    }
    assert keys("fin_pay", source="airflow") == {"owners": ["Finance"], "tags": ["all"]}


def test_workflows_that_only_a_file_has_named_get_the_stored_patterns(tocsin):
    tocsin.apply(FINANCE)
    tocsin.apply("workflows: [{name: fin_a, owners: []}, {name: hr, upstream: [fin_b]}]")
    report(run("fin_a"), run("fin_b"))
    assert keys("fin_b") == OF_FINANCE
    assert keys("fin_a") == {"severity": "warning", "alerts": [{"channel": "room"}]}


def test_a_change_by_hand_outlasts_reports_and_is_exported_as_a_difference(tocsin, client):
    tocsin.apply(FINANCE)
    report(run("fin_a"), run("fin_b"))
    asset = Asset.objects.get(name="fin_a")
    asset.owners = []
    asset.save()
    save_choices({asset.pk: {}})
    report(run("fin_a", run_id="later"))

    assert keys("fin_a") == {"severity": "warning"}
    assert exported(tocsin) == [
        {"match": "fin_*", **OF_FINANCE},
        {"name": "fin_a", "source": "default", "owners": [], "alerts": []},
    ]
    client.force_login(make_user())
    page = " ".join(client.get(asset.get_absolute_url()).text.split())
    assert "<code>fin_*</code> gave it severity. It also gives owners, alerts, where this workflow" in page
    assert_survives_a_move(tocsin)


def test_a_dry_run_keeps_nothing_and_only_pruning_drops_a_pattern(tocsin):
    report(run("fin_a"))
    assert "~ workflow fin_a" in tocsin.apply(FINANCE, "--dry-run")
    assert exported(tocsin) == []
    tocsin.apply(FINANCE)
    assert tocsin.apply("workflows: []") == tocsin.apply(FINANCE, "--prune") == "No changes.\n"
    assert tocsin.apply("workflows: []", "--prune").startswith("- workflow pattern fin_*\n")
    report(run("fin_b"))
    assert (keys("fin_a"), keys("fin_b")) == ({"owners": ["Finance"], "severity": "warning"}, {})


def test_a_new_order_is_a_change(tocsin):
    first, second = '{match: "a*", domain: A}', '{match: "*", domain: B}'
    tocsin.apply(f"workflows: [{first}, {second}]")
    assert "place among the patterns: 2 -> 1" in tocsin.apply(f"workflows: [{second}, {first}]")
    report(run("ab"))
    assert keys("ab") == {"domain": "A"}


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ('{match: "a*", alerts: [rom]}', '"room"'),
        ('{match: "a*", schedule: sometimes}', "schedule: "),
        ('{match: "a*", name: a}', "Give either a name, or a pattern under match."),
        ("{owners: [a]}", "Give either a name, or a pattern under match."),
        ('{match: "a*"}, {match: "a*"}', "already listed"),
        ('{name: "fin_*"}', "For a pattern, use match in place of name."),
        ('{name: "fin_?", source: airflow}', "For a pattern, use match in place of name."),
    ],
)
def test_a_fault_is_found_though_no_workflow_fits(tocsin, entry, fault):
    [found] = tocsin.refusal(f"workflows: [{entry}]")
    assert found.startswith("line 1: ")
    assert fault in found


def test_a_workflow_really_called_so_can_be_named_and_moved(tocsin):
    report(run("fin_*"), run("fin_a"))
    tocsin.apply('workflows: [{name: "fin_*", domain: Star}]')
    assert (keys("fin_*"), keys("fin_a")) == ({"domain": "Star"}, {})
    assert_survives_a_move(tocsin)


def test_a_pattern_follows_new_names_and_outlives_deletions(tocsin):
    make_user("ana@example.com")
    tocsin.apply((NIGHT + f'workflows: [{{match: "fin_*", {EVERY_KEY}}}]').encode())
    user = User.objects.get(email="ana@example.com")
    user.email = "ana.b@example.com"
    user.save()
    Channel.objects.filter(name="mail").update(name="post")
    Channel.objects.get(name="room").delete()
    Policy.objects.all().delete()
    report(run("fin_a"))
    assert keys("fin_a")["alerts"] == [{"channel": "post", "recipients": ["ana.b@example.com"]}]
    assert "escalation" not in keys("fin_a")


def test_patterns_that_clash_cost_no_report(tocsin, caplog):
    tocsin.apply("""
        workflows:
          - {match: "a*", longest_duration: 1m, domain: A}
          - {match: "*b", shortest_duration: 1h}
    """)
    report(run("ab"))
    assert keys("ab") == {"domain": "A"}
    assert "The shortest duration must be below the longest" in caplog.text


def test_new_workflows_cost_a_fixed_number_of_queries_and_known_ones_none(tocsin):
    make_user("ana@example.com")
    tocsin.apply((NIGHT + f'workflows: [{{match: "fin_*", {EVERY_KEY}}}]').encode())

    def queries(numbers, run_id):
        with CaptureQueriesContext(connection) as captured:
            store_runs([RunReport(**run(f"fin_{n}", run_id=run_id)) for n in numbers])
        return [query["sql"] for query in captured]

    queries([0], "a")
    assert len(queries(range(1, 3), "a")) == len(queries(range(3, 40), "a"))
    assert not any("workflowpattern" in sql for sql in queries(range(40), "b"))
