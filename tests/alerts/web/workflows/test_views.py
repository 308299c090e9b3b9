import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from alerts.accounts.roles import GRANTABLE
from alerts.common.edit_conflicts import version_of
from alerts.facts.catalog.models import Asset
from alerts.web.workflows.views.cards import RECENT_RUNS
from deliveries.models import LogEntry
from tests.support.factories import check, make_channel, make_user, make_workflow, report, run, subscribe
from tests.support.workflow_pages import stored


def names_on(answer):
    return [card.workflow.name for card in answer.context["cards"]]


def test_every_page_makes_a_fixed_number_of_queries(client, scene, smtp_receiver):
    pk = scene.orders.pk
    paths = [
        "/workflows/",
        "/workflows/?q=load&status=failing&alerts_only=1",
        "/workflows/alerts/add/?all=1",
        "/workflows/alerts/remove/?all=1",
        f"/workflows/{pk}/",
        f"/workflows/{pk}/alerts/",
        f"/workflows/{pk}/execution/",
        "/admin/catalog/asset/",
        f"/admin/catalog/asset/{pk}/change/",
        f"/admin/catalog/asset/{pk}/delete/",
        "/admin/workflows/run/?q=load",
    ]

    def grow(numbers):
        for n in numbers:
            user, channel = make_user(f"user{n}@example.com"), make_channel(f"mail {n}", "email")
            for name in ("load_orders", f"load_{n}"):
                subscribe(name, channel, user.email)
            report(run(), run(f"load_{n}"), run(f"load_{n}", "successful"))
        check()

    def queries(path):
        client.get(path)  # fills caches, and finishes the checklist
        with CaptureQueriesContext(connection) as captured:
            assert client.get(path).status_code == 200
        return len(captured)

    client.force_login(scene.cleo)
    grow([0])
    few = {path: queries(path) for path in paths}
    grow(range(1, 7))
    assert {path: queries(path) for path in paths} == few


def test_a_bulk_change_makes_a_fixed_number_of_queries(client, scene):
    client.force_login(scene.ana)

    def queries(names):
        ids = " ".join(str(make_workflow(name).pk) for name in names)
        with CaptureQueriesContext(connection) as captured:
            for action in ("add", "remove"):
                answer = client.post(
                    f"/workflows/alerts/{action}/", {"workflows": ids, "channel": scene.room.pk}
                )
                assert f" {len(names)} workflows" in answer["HX-Trigger"]
        return len(captured)

    queries("yz")
    assert queries("ab") == queries("cdefghijk")


def test_paging_lists_every_workflow_once_in_the_order_of_names(client, scene):
    report(
        *(run(f"{'ab'[n % 2].swapcase() if n % 3 else 'a'}{n // 3:02}", source=f"s{n}") for n in range(60))
    )
    client.force_login(scene.ana)
    seen, cursor = [], ""
    while cursor is not None:
        page = client.get("/workflows/", {"cursor": cursor}).context["page"]
        seen, cursor = seen + page.rows, page.next
    assert seen == sorted(Asset.objects.all(), key=lambda asset: (asset.name.lower(), asset.pk))


def test_a_card_shows_the_latest_runs_oldest_first(client, scene):
    now = timezone.now()
    report(
        *(run(status="successful" if n else "failed", ended_at=now - timedelta(hours=n)) for n in range(30))
    )
    client.force_login(scene.ana)
    [card] = client.get("/workflows/").context["cards"]
    assert card.statuses == ["successful"] * (RECENT_RUNS - 1) + ["failed"]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"q": "ben@ nightly"}, ["load_orders"]),
        ({"q": "%"}, []),
        ({"q": "load\0_orders"}, ["load_orders"]),
        ({"domain": "sales"}, ["load_orders"]),
        ({"status": "new"}, ["load_orders"]),
        ({"status": "no such status"}, []),
        ({"cursor": "9" * 30}, ["load_orders", "other"]),
    ],
)
def test_filters(client, scene, query, found):
    Asset.objects.update(owners=["ben@example.com"], tags=["nightly"], domain="sales")
    report(run("other"))
    client.force_login(scene.ana)
    assert names_on(client.get("/workflows/", query)) == found


def test_what_tools_report_stays_text(client, scene):
    text = '"><script>@everyone =1+1'
    asset = subscribe(text, make_channel(text, "email"), make_user("x@example.com", name=text).email)
    report(run(text, run_id=text, error=text, started_at=timezone.now()))
    check()
    Asset.objects.update(url="javascript:alert(1)", tags=[text], description=text, domain=text)
    client.force_login(scene.cleo)
    for path in ("", f"{asset.pk}/", f"{asset.pk}/alerts/", f"{asset.pk}/execution/"):
        page = client.get(f"/workflows/{path}").text
        assert "&quot;&gt;&lt;script&gt;@everyone =1+1" in page
        assert "<script>@" not in page
        assert "javascript:" not in page
        assert not re.search(r"<script(?![^>]* src=)| on[a-z]+=\"", page)


@pytest.mark.parametrize(
    ("lacking", "method", "path"),
    [
        ("view_notifications", "get", "{pk}/alerts/"),
        ("view_notifications", "post", "{pk}/alerts/save/"),
        ("view_notifications", "get", "alerts/add/"),
        ("view_notifications", "post", "alerts/remove/"),
        ("manage_workflow_alerts", "post", "{pk}/alerts/save/"),
        ("manage_workflow_alerts", "post", "alerts/add/"),
        ("manage_workflow_alerts", "post", "alerts/remove/"),
        ("view_notification_logs", "get", "{pk}/execution/"),
        ("view_notification_logs", "get", "{pk}/execution/1/"),
        (None, "post", "checklist/command/"),
        (None, "post", "checklist/dismiss/"),
        (None, "post", "checklist/channel/"),
        (None, "post", "checklist/send/"),
    ],
)
def test_the_server_enforces_each_permission(client, scene, lacking, method, path):
    client.force_login(make_user("x@example.com", custom_permissions=[p for p in GRANTABLE if p != lacking]))
    data = {"channel": scene.room.pk, "workflows": scene.orders.pk, "version": version_of({})}
    assert getattr(client, method)(f"/workflows/{path.format(pk=scene.orders.pk)}", data).status_code == 403
    assert stored() == {}


def test_pages_leave_out_what_the_user_may_not_see_or_do(client, scene):
    pk = subscribe("load_orders", scene.room).pk
    client.force_login(make_user("x@example.com", custom_permissions=["view_notifications"]))
    editor = client.get(f"/workflows/{pk}/alerts/").text
    assert "data-room" in editor
    assert not any(text in editor for text in ("Execution", "Save", "Remove alerts", "ben@example.com"))
    client.force_login(make_user("y@example.com", custom_permissions=["manage_workflow_alerts"]))
    for path in (f"/workflows/{pk}/", f"/admin/catalog/asset/{pk}/change/"):
        assert "data-room" not in client.get(path).text


def test_a_message_is_reached_only_through_its_own_workflow(client, scene):
    other = subscribe("other", scene.tickets)
    report(run("other"))
    check()
    client.force_login(scene.ana)
    entry = LogEntry.objects.get().pk
    assert client.get(f"/workflows/{other.pk}/execution/{entry}/").status_code == 200
    assert client.get(f"/workflows/{scene.orders.pk}/execution/{entry}/").status_code == 404


def test_a_departed_user_still_receives(scene, smtp_receiver):
    subscribe("load_orders", scene.mail, "ben@example.com")
    scene.ben.delete()
    report(run())
    check()
    assert len(smtp_receiver.messages_to("ben@example.com")) == 1


@pytest.mark.django_db(transaction=True)
def test_the_server_refuses_what_the_editor_would_not_send(client, scene):
    client.force_login(scene.ana)
    path, key = f"/workflows/{scene.orders.pk}/alerts/save/", f"recipients-{scene.mail.pk}"
    data = {"channel": [scene.room.pk, scene.mail.pk], "version": version_of({})}
    for change, status, cause in [
        ({}, 422, "Pick at least one recipient"),
        ({key: "stranger@example.com"}, 422, "active users only"),
        ({key: "ana@example.com", "version": ""}, 409, "Someone else saved"),
        ({"channel": "first"}, 400, ""),
    ]:
        answer = client.post(path, data | change)
        assert (answer.status_code, cause in answer.text) == (status, True)
    assert stored() == {}


def test_the_checklist_is_for_administrators_and_can_be_dismissed(client, scene):
    client.force_login(scene.ana)
    assert "Get your first alert" not in client.get("/workflows/").text
    client.force_login(scene.cleo)
    assert "0 of 3 done" in client.get("/workflows/").text
    assert "Get your first alert" not in client.post("/workflows/checklist/dismiss/", follow=True).text
