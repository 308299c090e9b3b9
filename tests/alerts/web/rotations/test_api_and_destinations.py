import pytest
from django.db import transaction

from alerts.accounts.people.models import Team
from alerts.common.edit_conflicts import version_of
from alerts.routing.workflows.subscriptions import ON_CALL, choices_of, save_choices
from tests.support.factories import Api, make_channel, make_user, make_workflow, report, run
from tests.support.rotations import ANA, BEN, CLEO, PEOPLE, make_rotation
from tests.support.streams import post_and_wait
from tests.support.workflow_pages import stored

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


@pytest.fixture
def api(client):
    client.force_login([make_user(address, "admin") for address in PEOPLE].pop())
    make_rotation(), make_rotation("Platform")
    return Api()


def test_an_override_is_added_seen_in_the_shifts_and_removed(api):
    path = "rotations/{id}/".format(**api.get("rotations").json()["items"][-1])

    def shifts():
        items = api.get(f"{path}shifts", start="2027-01-09T00:00Z", end="2027-01-12T00:00Z").json()["items"]
        return [(one["start"][8:13], *one["people"], *one["instead_of"]) for one in items]

    body = {"person": CLEO.upper(), "start": "2027-01-10T09:00+01:00", "end": "2027-01-11T08:00Z"}
    made, again = (api.post(f"{path}overrides", body).json() for _ in range(2))
    assert api.get(f"{path}overrides").json()["items"] == [made] == [again]
    assert shifts() == [("09T00", ANA), ("10T08", CLEO, ANA), ("11T08", BEN)]
    for field, value in [
        ("person", "zoe@example.com"),
        ("instead_of", "zoe@example.com"),
        ("end", body["start"]),
    ]:
        with transaction.atomic():  # a refusal inside a lock would spoil the test's transaction
            assert api.post(f"{path}overrides", body | {field: value}).json()["detail"][0]["field"] == field
    assert api.delete(f"overrides/{made['id']}").status_code == 204
    assert shifts() == [("09T00", ANA), ("11T08", BEN)]


def test_workflows_and_teams_take_rotations_through_the_api(api):
    pk, hook = make_workflow("load_orders").pk, make_channel("hook", url="https://example.com/in")
    alerts = [{"channel": hook.name, "recipients": []}, {"on_call": "Data"}, {"on_call": "Platform"}]
    assert api.put(f"workflows/{pk}/alerts", {"alerts": alerts}).json()["alerts"] == alerts
    left = api.post("workflows/alerts/remove", {"ids": [pk], "alerts": alerts[2:]}).json()["items"][0]
    assert left["alerts"] == alerts[:2]
    for wrong in ({"on_call": "Nope"}, {}, alerts[0] | alerts[1]):
        assert api.put(f"workflows/{pk}/alerts", {"alerts": [wrong]}).status_code == 422

    path = "teams/{id}".format(**api.post("teams", {"name": "Squad", "on_call": "data"}).json())
    assert api.put(path, {"name": "Squad"}).json()["on_call"] == "Data"
    assert api.put(path, {"name": "Squad", "on_call": "Nope"}).status_code == 422
    assert api.put(path, {"name": "Squad", "on_call": None}).json()["on_call"] is None


@pytest.mark.usefixtures("api", "smtp_receiver")
def test_bulk_changes_the_admin_and_the_backtest_take_rotations(client):
    report(run())
    workflow = make_workflow("load_orders")
    save_choices({workflow.pk: {ON_CALL: ["Data"]}})
    client.post("/workflows/alerts/add/", {"workflows": workflow.pk, "rotation": "Platform"})
    assert client.get("/workflows/alerts/remove/", {"workflows": workflow.pk}).context["rotations"] == [
        "Data",
        "Platform",
    ]
    client.post("/workflows/alerts/remove/", {"workflows": workflow.pk, "rotation": "Data"})
    assert stored() == {None: ["Platform"]}
    backtest = f"/backtest/workflow/{workflow.pk}/"
    assert "report" in post_and_wait(client, backtest, {"rotation": "Data"}).context
    assert client.post(backtest, {"rotation": "Nope"}).context["faults"] == ['There is no rotation "Nope"']

    change = f"/admin/catalog/asset/{workflow.pk}/change/"
    assert client.get(change).context["adminform"].form["rotations"].value() == ["Platform"]
    fields = {"name": workflow.name, "source": workflow.source, "type": workflow.type, "rotations": "Data"}
    client.post(change, fields | {"version": version_of(choices_of([workflow.pk])[workflow.pk])})
    assert stored() == {None: ["Data"]}
    rotation = make_rotation("Third")
    client.post("/admin/rules/team/add/", {"name": "Squad", "on_call": rotation.pk})
    assert Team.objects.get().on_call == rotation
