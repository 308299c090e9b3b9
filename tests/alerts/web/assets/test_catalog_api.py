"""Assets, lineage, workflows and their runs through the API."""

import pytest

from alerts.facts.catalog.models import Asset
from alerts.web.workflows import api as runs_api
from channels.models import Channel
from tests.support.factories import Api, make_channel, report, run

pytestmark = pytest.mark.django_db


@pytest.fixture
def ids():
    report(run("extract", owners=["Ana"], tags=["a,b"]))
    report(run("load", status="successful"), run("publish", status="successful"))
    return dict(Asset.objects.values_list("name", "id"))


def test_an_asset_changes_only_in_what_is_sent_and_lineage_follows(ids):
    api = Api("operator")
    changed = api.patch(f"assets/{ids['extract']}", {"runbook": "Restart it", "owners": ["Nobody"]}).json()
    assert (changed["runbook"], changed["owners"], changed["tags"]) == ("Restart it", ["Nobody"], ["a,b"])
    assert "Nobody" in changed.pop("warnings")[0]
    assert api.get(f"assets/{ids['extract']}").json() == changed
    assert changed["unresolved_incidents"] == 1
    assert api.patch(f"assets/{ids['load']}", {"tags": ["a,b", "c"]}).json()["tags"] == ["a,b", "c"]

    for name, above in (("load", "extract"), ("publish", "load")):
        assert api.patch(f"assets/{ids[name]}", {"upstream": [ids[above]]}).json()["upstream"] == [ids[above]]
    assert api.patch(f"assets/{ids['load']}", {"domain": "sales"}).json()["upstream"] == [ids["extract"]]

    def lineage(name, **query):
        page = api.get(f"assets/{ids[name]}/lineage", **query).json()
        return [(one["name"], one["direction"], one["distance"]) for one in page["items"]], page["next"]

    assert lineage("load") == ([("publish", "downstream", 1), ("extract", "upstream", 1)], None)
    assert lineage("load", direction="upstream") == ([("extract", "upstream", 1)], None)
    assert lineage("publish", depth=1) == ([("load", "upstream", 1)], None)
    _, cursor = lineage("extract", limit=1)
    assert lineage("extract", cursor=cursor) == ([("publish", "downstream", 2)], None)

    [incident] = api.get("incidents").json()["items"]
    whole = api.get(f"incidents/{incident['id']}").json()
    assert [one["name"] for one in whole["impact"]["downstream"]] == ["load", "publish"]
    assert (whole["runbook"], whole["cause"]) == ("Restart it", None)
    [alert] = api.get("alerts").json()["items"]
    assert (alert["asset"]["owners"], alert["asset"]["tags"]) == (["Nobody"], ["a,b"])


def test_a_bad_change_to_an_asset_is_refused_whole(ids):
    api = Api()
    for field, value in {
        "url": "ftp://a",
        "severity": "dire",
        "upstream": [ids["load"]],
        "name": "x",
    }.items():
        answer = api.patch(f"assets/{ids['load']}", {"domain": "sales", field: value})
        assert (answer.status_code, answer.json()["detail"][0]["field"]) == (422, field)
    assert api.get(f"assets/{ids['load']}").json()["domain"] == ""
    assert api.patch("assets/987654", {}).status_code == 404


def test_a_workflows_channels_are_replaced_added_and_removed(ids):
    api = Api("operator")
    for name in ("one", "two"):
        make_channel(name=name, url="https://example.com/hook")
    one, two = ({"channel": name, "recipients": []} for name in ("one", "two"))
    both = [ids["extract"], ids["load"]]

    def alerts(answer):
        return [workflow["alerts"] for workflow in answer.json()["items"]]

    assert api.put(f"workflows/{ids['extract']}/alerts", {"alerts": [one]}).json()["alerts"] == [one]
    assert alerts(api.post("workflows/alerts/add", {"ids": both, "alerts": [two]})) == [[one, two], [two]]
    assert alerts(api.post("workflows/alerts/remove", {"ids": both, "alerts": [two]})) == [[one], []]
    [listed] = api.get("workflows", alerts_only=True).json()["items"]
    assert listed == api.get(f"workflows/{ids['extract']}").json()
    assert listed["latest_run"]["status"] == "failed"

    assert api.post("workflows/alerts/add", {"ids": [987654], "alerts": [one]}).status_code == 404
    Channel.objects.filter(name="two").delete()
    refused = api.put(f"workflows/{ids['load']}/alerts", {"alerts": [two]}).json()
    assert refused["detail"][0]["message"] == 'There is no channel "two"'


def test_a_run_has_its_steps_with_the_failed_first(monkeypatch):
    api = Api()
    monkeypatch.setattr(runs_api, "STEPS_LISTED", 1)
    steps = [{"name": "later", "status": "skipped"}, {"name": "first", "status": "failed", "error": "No"}]
    report(run(steps=steps))

    [listed] = api.get("runs").json()["items"]

    assert listed["steps"] == [{"name": "first", "status": "failed", "error": "No", "asset_id": None}]
    assert listed["step_count"] == 2
    assert [step["name"] for step in api.get(f"runs/{listed['id']}").json()["steps"]] == ["first", "later"]


def test_a_numeric_run_id_may_have_a_fraction():
    api = Api()
    body = '{"workflow": "w", "status": "failed", "run_id": %s}'
    written = ["1.10", "1767225600.123456781", "1767225600.123456782"]
    api.post("runs", body % written[0])
    api.post("runs", f"[{body % written[1]}, {body % written[2]}]")
    assert sorted(one["run_id"] for one in api.get("runs").json()["items"]) == written
    assert api.post("runs", body % "NaN").status_code == 422


def test_the_unsent_alerts_of_a_recovered_incident_are_withdrawn():
    api = Api()
    report(run(run_id="1"))
    [incident] = api.get("incidents").json()["items"]
    assert api.post(f"incidents/{incident['id']}/withdraw").status_code == 409
    report(run(run_id="2", status="successful"))

    timeline = api.post(f"incidents/{incident['id']}/withdraw", {"note": "A test"}).json()["timeline"]

    assert (timeline[-1]["text"], timeline[-1]["note"]) == ("Its unsent alerts are withdrawn", "A test")
    assert api.get("alerts").json()["items"][0]["acknowledged_at"]
