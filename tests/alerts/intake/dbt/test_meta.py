"""Whom a project names, on `dbt_squads` as the real dbt builds it."""

from datetime import UTC, datetime

import pytest

from alerts.accounts.models import Token
from alerts.accounts.people.models import Team
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert, Incident
from alerts.intake.dbt.invocation import read_target
from deliveries.models import Notice
from tests.support.dbt import build_once, copy_artifacts, edit, report_dbt
from tests.support.factories import check, make_token, make_user, report_events
from tests.support.rules import (
    deliver_after_the_window,
    describe,
    mailed,
    make_hook,
    make_rule,
    make_team,
    titles,
)

pytestmark = pytest.mark.django_db
OWNERS = {"internal": "owners"}
BROKEN = {"sources": ["table"], "triggers": [{"build_status": ["failed"]}]}


@pytest.fixture
def target(tmp_path_factory, tmp_path):
    return copy_artifacts(build_once("dbt_squads", {("build",): 1}, tmp_path_factory), tmp_path)


def asset(ending):
    return Asset.objects.get(name__endswith=ending)


def post(client, target, token):
    reports = read_target(target)
    body, headers = {"runs": reports.runs, "events": reports.events}, {"Authorization": f"Bearer {token}"}
    response = client.post("/api/v1/dbt", body, content_type="application/json", headers=headers)
    assert response.status_code < 300, response.text


def change_manifest(target, change):
    def later(manifest):
        manifest["metadata"]["generated_at"] = datetime.now(UTC).isoformat()
        change(manifest)

    edit(target / "manifest.json", later)


def test_meta_is_read_wherever_it_stands_and_sends_nothing(target):
    remarks = report_dbt(target).remarks
    check()
    ledger, visits, statements = map(asset, (".ledger", ".visits", ".statements"))
    assert (ledger.runbook, ledger.description) == (
        "https://wiki.example.com/ledger",
        "The close depends on it.",
    )
    assert (ledger.severity, visits.severity, statements.severity) == ("warning", "warning", "")
    assert (visits.owners, visits.followers) == (["@ana", "@dan"], ["@ben", "cat@example.com"])
    assert (visits.channels, statements.channels) == (["#Growth"], ["statements"])
    assert (statements.owners, statements.runbook) == (["fin"], "Call the bank.")
    test = asset("not_null_visits_page")
    assert (test.followers, test.description) == (
        ["eve@example.com"],
        "Pages go missing when the tracker is old.",
    )
    assert remarks == [
        'meta.severity is left out for statements ("p1"): it is not critical, warning or info.'
    ]
    assert not Notice.objects.exists()


def test_a_test_has_its_own_severity_and_channel_or_else_its_models(target, http_receiver, clock):
    make_hook(http_receiver, "growth"), make_hook(http_receiver, "tracking")
    make_rule(sources=["test_case"], destinations=[{"internal": "channels"}])
    clock.move_to(datetime.now(UTC))
    report_dbt(target)
    deliver_after_the_window(clock)
    tests = Alert.objects.filter(asset__type="test_case")
    assert {a.asset.name.rpartition("_")[2]: a.severity for a in tests} == {"id": "warning", "page": "info"}
    [[to_growth]], [[to_tracking]] = titles(http_receiver, "growth"), titles(http_receiver, "tracking")
    assert "not_null_visits_id" in to_growth
    assert "not_null_visits_page" in to_tracking


def test_what_leaves_the_meta_leaves_the_asset(target, client):
    token = make_token("reporter")
    post(client, target, token)
    assert asset("not_null_visits_page").channels == ["tracking"]

    def strip(manifest):
        for node in manifest["nodes"].values():
            node["meta"] = node["config"]["meta"] = {}

    change_manifest(target, strip)
    post(client, target, token)
    named = Asset.objects.filter(name__startswith="warehouse.main.")
    assert {(*a.followers, *a.channels, a.runbook, a.severity) for a in named} == {("", "")}


@pytest.mark.parametrize("names", [("Finance",), ("FIN",), ("Accounts", "fin")])
def test_a_group_reaches_the_team_that_has_one_of_its_names(target, http_receiver, names):
    name, *aliases = names
    Team.objects.create(name=name, aliases=aliases, channel=make_hook(http_receiver))
    make_rule(**BROKEN, filters=[{"owner": ["money@example.com"]}], destinations=[OWNERS])
    report_dbt(target)
    check()
    [[title]] = titles(http_receiver)
    assert "ledger" in title
    assert asset(".statements").owners == (["fin", "Finance"] if name == "Finance" else ["fin"])


def test_an_alias_that_a_person_gave_wins_over_the_groups_name(target):
    make_team("Finance")
    Team.objects.create(name="Treasury", aliases=["money@example.com"])
    report_dbt(target)
    assert asset(".ledger").owners == ["money@example.com"]


def test_a_reported_alias_redirects_nobody_elses_alerts():
    make_team("Finance"), make_team("Growth")
    describe("theirs", owners=["Finance", "money@example.com"])
    claimed = {"Finance": ["Growth"], "money@example.com": ["Growth"]}
    describe("mine", owners=["Finance", "money@example.com"], owner_aliases=claimed)
    assert asset("mine").owners == ["Finance", "money@example.com", "Growth"]
    assert asset("theirs").owners == ["Finance", "money@example.com"]
    assert [team.aliases for team in Team.objects.all()] == [[], []]


def test_an_incident_names_its_dashboards_and_a_rule_tells_their_owners(target, client, smtp_receiver):
    client.force_login(make_user("ana@example.com", "admin"))
    make_rule(**BROKEN, destinations=[OWNERS | {"downstream": "all"}])
    near = ({"type": "asset", "name": f"near{n}", "upstream": ["warehouse.main.ledger"]} for n in range(20))
    report_events(*near)
    report_dbt(target)
    check()
    board = Asset.objects.get(type="exposure")
    assert (board.name, board.url) == ("squads.board", "https://bi.example.com/board")
    assert mailed(smtp_receiver) == ["cfo@example.com", "money@example.com"]
    page = client.get(Incident.objects.get(asset=asset(".ledger")).get_absolute_url())
    assert f'href="{board.get_absolute_url()}">Board report<' in page.text


def test_an_exposure_that_leaves_the_project_is_affected_by_nothing(target, client):
    token = make_token("reporter")
    describe("squads_2.board", asset_type="exposure", upstream=["warehouse.main.revenue"])
    post(client, target, token)
    assert asset(".revenue").downstream.count() == 2
    change_manifest(target, lambda manifest: manifest["exposures"].clear())
    again = {"generated_at": datetime.now(UTC).isoformat(), "invocation_id": "again"}
    edit(target / "run_results.json", lambda results: results["metadata"].update(again))
    post(client, target, token)
    assert [one.name for one in asset(".revenue").downstream.all()] == ["squads_2.board"]


def test_a_token_limited_to_tables_loses_only_the_exposures(target, client):
    token = make_token("reporter")
    Token.objects.update(names=["warehouse.*", "squads"])
    post(client, target, token)
    assert asset(".ledger").runbook
    assert not Asset.objects.filter(type="exposure").exists()


def test_a_manifest_from_before_dbt_1_6_names_its_project_by_a_digest(target):
    def as_before(manifest):
        del manifest["metadata"]["project_name"]
        manifest["nodes"]["model.a_package.visits"] = manifest["nodes"]["model.squads.visits"]

    change_manifest(target, as_before)
    assert read_target(target).workflow == "squads"


def test_an_exposure_reads_tables_through_metrics(target):
    def through_a_metric(manifest):
        def node(parent):
            return {"name": "n", "depends_on": {"nodes": [parent]}}

        manifest["semantic_models"] = {"semantic_model.squads.n": node("model.squads.visits")}
        manifest["metrics"] = {"metric.squads.n": node("semantic_model.squads.n")}
        manifest["exposures"]["exposure.squads.board"] |= node("metric.squads.n")

    change_manifest(target, through_a_metric)
    report_dbt(target)
    assert [table.name for table in asset("squads.n").upstream.all()] == ["warehouse.main.visits"]
