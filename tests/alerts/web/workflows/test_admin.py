from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from alerts.common.edit_conflicts import version_of
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Run
from alerts.system.retention import assets
from tests.support.factories import make_user, report, run, subscribe
from tests.support.workflow_pages import stored

ADD = "/admin/catalog/asset/add/"


@pytest.fixture(autouse=True)
def _signed_in(client, scene):
    client.force_login(scene.ana)


def change(client, asset, **fields):
    data = {"name": asset.name, "source": asset.source, "type": asset.type, **fields}
    return client.post(f"/admin/catalog/asset/{asset.pk}/change/", data)


def errors(answer):
    return answer.context["adminform"].form.errors


def test_lists_are_typed_as_text_and_names_spelled_as_reports_spell_them(client):
    owners = " ana@example.com;Data team, ana@example.com,"
    client.post(ADD, {"name": "cafe\u0301", "type": "pipeline", "owners": owners})
    report(run("café", source="airflow"))
    asset = Asset.objects.get(name="café")
    assert (asset.source, asset.owners, asset.tags) == ("airflow", ["ana@example.com", "Data team"], [])


def test_errors_stand_beside_their_fields_and_nothing_is_stored(client, scene):
    answer = client.post(
        ADD, {"name": "load_orders", "type": "pipeline", "url": "ftp://x", "picked": [scene.mail.pk]}
    )
    assert errors(answer) == {
        "name": ["load_orders is already listed. Change that one instead."],
        "url": ["Enter an address that starts with http:// or https://"],
        f"recipients_{scene.mail.pk}": ["Pick at least one recipient"],
    }
    assert Asset.objects.count() == 1


def test_recipients_without_their_channel_are_not_dropped_silently(client, scene):
    recipients = f"recipients_{scene.mail.pk}"
    assert recipients in errors(
        client.post(ADD, {"name": "x", "type": "pipeline", recipients: "ana@example.com"})
    )


def test_only_workflows_take_channels(client, scene):
    assert "picked" in errors(client.post(ADD, {"name": "x", "type": "table", "picked": scene.room.pk}))


def test_channels_are_changed_unless_someone_else_did_meanwhile(client, scene):
    subscribe("load_orders", scene.tickets)
    answer = change(client, scene.orders, picked=scene.room.pk, version=version_of({}))
    assert "Someone else saved" in answer.text
    assert stored() == {"tickets": []}
    change(client, scene.orders, picked=scene.room.pk, version=version_of({scene.tickets.pk: []}))
    assert stored() == {"data-room": []}


def test_one_who_cannot_see_channels_leaves_them_alone(client, scene):
    subscribe("load_orders", scene.tickets)
    client.force_login(make_user("x@example.com", custom_permissions=["manage_workflow_alerts"]))
    assert change(client, scene.orders, domain="sales").status_code == 302
    assert stored() == {"tickets": []}


def test_a_viewer_can_open_an_asset_but_not_change_it(client, scene):
    client.force_login(scene.ben)
    assert "load_orders" in client.get(f"/admin/catalog/asset/{scene.orders.pk}/change/").text
    assert change(client, scene.orders).status_code == 403


def test_only_an_administrator_deletes_a_workflow_with_its_history(client, scene, monkeypatch):
    monkeypatch.setattr("alerts.system.retention.assets.ROWS_AT_ONCE", 2)
    report(*(run(run_id=str(n)) for n in range(5)), run("other"))
    path = f"/admin/catalog/asset/{scene.orders.pk}/delete/"
    assert client.post(path, {"post": "yes"}).status_code == 403
    client.force_login(scene.cleo)
    client.post(path, {"post": "yes"})
    assert list(Run.objects.values_list("asset__name", flat=True)) == ["other"]
    assert not Asset.objects.filter(pk=scene.orders.pk).exists()


def test_a_workflow_whose_deletion_is_interrupted_keeps_its_present_state(client, scene, monkeypatch):
    def interrupt(*_):
        raise InterruptedError

    states = ("successful", "successful", "failed", "failed")
    for day, status in enumerate(states, 1):
        report(run(status=status, run_id=str(day), finished_at=timezone.now() - timedelta(minutes=9 - day)))
    client.force_login(scene.cleo)
    path = f"/admin/catalog/asset/{scene.orders.pk}/delete/"
    with monkeypatch.context() as patch:
        patch.setattr(type(Asset.objects.all()), "delete", interrupt)
        patch.setattr(assets, "alerts_lock", transaction.atomic)  # so that only the last step is undone
        with pytest.raises(InterruptedError):
            assets.delete_assets([scene.orders.pk])
    assert sorted(scene.orders.runs.values_list("run_id", flat=True)) == ["3", "4"]
    assert Asset.objects.get(pk=scene.orders.pk).latest.run.run_id == "4"
    assert scene.orders.incidents.get().alerts.count() == 2
    assert client.get(scene.orders.get_absolute_url()).status_code == 200

    client.post(path, {"post": "yes"})
    assert not Run.objects.filter(asset=scene.orders.pk).exists()


def test_runs_are_read_only_even_for_an_administrator(client, scene):
    report(run(error="KeyError: id"))
    client.force_login(scene.cleo)
    path = f"/admin/workflows/run/{Run.objects.get().pk}"
    assert "KeyError: id" in client.get(f"{path}/change/").text
    for refused in (f"{path}/change/", f"{path}/delete/", "/admin/workflows/run/add/"):
        assert client.post(refused).status_code == 403


def test_runs_are_found_by_their_workflows_name_whether_few_or_many_match(client):
    report(*(run(f"load_{n:02}") for n in range(60)), run("other"))
    for term, count in (("LOAD_07", 1), ("load_", 50)):
        found = client.get("/admin/workflows/run/", {"q": term}).context["cl"].result_list
        assert [term.lower() in each.asset.name for each in found] == [True] * count


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL plans by the size of the table")
@pytest.mark.parametrize("status", ["aborted", "running"])
def test_runs_of_a_rare_status_are_found_without_reading_the_others(db, status):
    assert "run_rare_status" in Run.objects.filter(status=status).order_by("-at", "-id").explain()
