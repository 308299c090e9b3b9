import re
from html import unescape

import pytest
from django.core.management import call_command
from django.urls import reverse

from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.subjects import subjects_of
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert, Mute
from tests.support.configuration import tocsin as tocsin
from tests.support.factories import make_channel, make_token, make_user, report, report_events, run, subscribe
from tests.support.lineage import JobRun
from tests.support.rules import result

pytestmark = pytest.mark.django_db
CHOICES = [("", {"live"}), ("PROD", {"live"}), ("CI", {"trial"}), ("*", {"live", "trial"}), ("other", set())]


@pytest.fixture
def headers():
    return {"Authorization": f"Bearer {make_token()}"}


@pytest.fixture
def admin(client):
    client.force_login(make_user(role="admin"))
    return client


@pytest.fixture
def both():
    report(run("live_job"), run("trial_job", environment="ci", host="runner-7"))
    report_events(result(table="live_job"), result(table="trial_job", environment="ci"))


def named_in(response):
    assert response.status_code == 200
    return {name for name in ("live", "trial") if f"{name}_job" in response.text}


@pytest.mark.parametrize("route", ["runs", "events", "alerts", "incidents", "assets"])
def test_the_api_lists_production_unless_asked(client, headers, both, route):
    assert named_in(client.get(f"/api/v1/{route}", headers=headers)) == {"live"}
    for environment, names in CHOICES:
        answer = client.get(f"/api/v1/{route}", {"environment": environment}, headers=headers)
        assert named_in(answer) == names
        assert {one.get("asset", one)["environment"] for one in answer.json()["items"]} == {
            {"live": "production", "trial": "ci"}[name] for name in names
        }


@pytest.mark.parametrize(
    "name",
    ["alerts:list", "workflows:list", "assets:list", "overview", "executions:checks", "executions:results"],
)
def test_pages_list_production_unless_asked(admin, both, name):
    assert named_in(admin.get(reverse(name))) == {"live"}
    for environment, names in CHOICES:
        assert named_in(admin.get(reverse(name), {"environment": environment})) == names


def test_a_link_to_an_incident_s_alerts_needs_no_environment(admin, headers, both):
    asked = {"incident": Alert.objects.get(run__host="runner-7").incident_id}
    assert named_in(admin.get(reverse("alerts:list"), asked)) == {"trial"}
    assert named_in(admin.get("/api/v1/alerts", asked, headers=headers)) == {"trial"}


def test_a_run_s_link_to_explain_keeps_its_environment(admin, both):
    history = admin.get(Asset.objects.workflows().get(name="trial_job").get_absolute_url()).text
    [link] = re.findall(r'href="(/explain/\?[^"]+)"', history)
    assert "[ci] trial_job failed" in admin.get(unescape(link)).text


def test_muting_from_another_environment_s_alert_leaves_production_alone(admin):
    report(run(), run(environment="ci"))
    alert = Alert.objects.get(asset__environment="ci")
    proposed = admin.get(reverse("mutes:new"), {"alert": alert.pk}).context["form"].initial
    subjects = subjects_of(list(Asset.objects.values_list("id", flat=True))).values()
    assert [one.id for one in subjects if Mute(assets=proposed["assets"]).covers(one)] == [alert.asset_id]


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("metrics", {"pipeline": "sync", "entity": "orders", "rows": 1, "environment": "ci"}),
        ("dbt", {"runs": [run()], "events": [result()], "environment": "ci"}),
        ("lineage?environment=ci", JobRun("nightly").event("COMPLETE")),
        ("lineage/batch?environment=ci", [JobRun("nightly").event("COMPLETE")]),
    ],
)
def test_every_route_takes_an_environment(client, headers, route, body):
    assert client.post(f"/api/v1/{route}", body, "application/json", headers=headers).status_code < 300
    assert set(Asset.objects.values_list("environment", flat=True)) == {"ci"}


@pytest.mark.parametrize("field", [{"environment": "x" * 101}, {"environment": ["ci"]}, {"severity": "loud"}])
def test_a_bad_value_is_refused_by_name(client, headers, field):
    answer = client.post("/api/v1/runs", run(**field), "application/json", headers=headers)
    assert (answer.status_code, next(iter(field)) in answer.text) == (422, True)


@pytest.mark.django_db(transaction=True)
def test_an_import_s_rows_may_name_their_own(tocsin, tmp_path):
    file = tmp_path / "runs.csv"
    file.write_text(
        "workflow,run_id,status,ended_at,environment\na,1,ok,2020-01-01,\nb,1,ok,2020-01-01,Prod\n"
    )
    call_command("import_runs", str(file), "--environment", "ci")
    assert dict(Run.objects.values_list("asset__name", "asset__environment")) == {
        "a": "ci",
        "b": "production",
    }


def test_the_admin_keeps_picked_and_named_channels_apart(admin):
    channel = make_channel("hook", url="https://example.com/in")
    report(run(channels=["finance"]))
    workflow = subscribe("load_orders", channel)
    change = reverse("admin:catalog_asset_change", args=[workflow.pk])
    form = admin.get(change).context["adminform"].form
    shown = {field.name: field.value() for field in form if field.value()}
    assert (shown["picked"], shown["channels"]) == ([channel.pk], "finance")
    assert admin.post(change, shown).status_code == 302
    assert Asset.objects.values_list("subscriptions__channel", "channels").get() == (channel.pk, ["finance"])


def test_the_admin_adds_a_namesake_and_moves_no_asset(admin, both):
    fields = {"name": "live_job", "type": "pipeline", "environment": "CI"}
    assert admin.post(reverse("admin:catalog_asset_add"), fields).status_code == 302
    assert "already listed" in admin.post(reverse("admin:catalog_asset_add"), fields).text
    added = Asset.objects.get(name="live_job", environment="ci")
    change = reverse("admin:catalog_asset_change", args=[added.pk])
    fields["version"] = admin.get(change).context["adminform"].form["version"].value()
    assert admin.post(change, fields | {"environment": "dev", "severity": "info"}).status_code == 302
    assert Asset.objects.values_list("environment", "severity").get(pk=added.pk) == ("ci", "info")
    live = Asset.objects.workflows().of_environment().get()
    assert "belongs to another environment" in admin.post(change, fields | {"upstream": live.pk}).text
