import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from alerts.accounts.models import AuditEntry
from alerts.detection.judging import judge_backlog
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert, Incident
from alerts.routing.workflows.subscriptions import choices_of
from alerts.web.assets.views import listing
from tests.support.alertmanager import alert
from tests.support.browser import PHONE, assert_accessible, assert_fits_width, type_into
from tests.support.factories import Api, make_channel, make_user, report, report_events, run
from tests.support.rules import make_rule, result
from tests.support.sources import ago

pytestmark = pytest.mark.django_db


def fill_catalog():
    orders = {"table": "shop.orders", "source": "dbt"}
    columns = [
        {"name": "id", "type": "bigint", "nullable": False},
        {"name": "<b>total</b>", "type": "numeric"},
    ]
    details = {"owners": ["ana@example.com"], "domain": "Sales", "tags": ["gold"], "upstream": ["raw.orders"]}
    events = [
        {"type": "schema", **orders, "columns": columns[:1], "at": ago(hours=2), **details},
        {"type": "schema", **orders, "columns": columns, "at": ago(hours=1)},
        {"type": "test_result", **orders, "test": "not_null_id", "status": "failed", "affected_rows": 12},
        {"type": "table_metrics", **orders, "row_count": 90210},
    ]
    api = Api()
    assert api.post("events", events).status_code == 200
    api.post("alertmanager", {"receiver": "platform", "alerts": [alert(started=ago(minutes=5), items="3")]})
    report(run("load_orders"))
    judge_backlog()
    return {asset.name: asset for asset in Asset.objects.all()}


@pytest.fixture
def assets(client):
    client.force_login(make_user())
    return fill_catalog()


def listed(client, **query):
    return [asset.name for asset in client.get("/assets/", query).context["page"].rows]


def form_of(client, asset):
    form = client.get(f"/assets/{asset.pk}/edit/").context["form"]
    return {"version": form.version, "upstream": [other.pk for other in form.initial["upstream"]]}


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ({"q": "ORDERS gold"}, ["shop.orders"]),
        ({"q": "ana@"}, ["shop.orders"]),
        ({"type": "table"}, ["raw.orders", "shop.orders"]),
        ({"domain": "Sales"}, ["shop.orders"]),
        ({"state": "alerting"}, ["load_orders", "platform", "shop.orders"]),
        ({"state": "unowned", "type": "table"}, ["raw.orders"]),
        ({"type": "nonsense"}, []),
    ],
)
def test_search_and_filters(client, assets, query, names):
    assert listed(client, **query) == names


def test_pages_follow_the_name_and_lose_no_namesake(client, assets, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    report(*(run("load_orders", source=source) for source in "abc"))
    seen, cursor = [], "9" * 30
    while cursor:
        page = client.get("/assets/", {"cursor": cursor}).context["page"]
        seen, cursor = seen + page.rows, page.next
    assert seen == list(Asset.objects.order_by("name", "id"))


def test_the_pages_cost_the_same_with_more_rows(client, assets):
    def queries():
        with CaptureQueriesContext(connection) as made:
            client.get("/assets/")
            client.get(assets["shop.orders"].get_absolute_url())
        return len(made)

    queries()
    before = queries()
    results = [
        {"type": "test_result", "table": "shop.orders", "test": f"t{n}", "status": "fail"} for n in range(30)
    ]
    Api().post("events", results)
    assert queries() == before


def test_a_table_shows_its_details_events_alerts_and_columns(client, assets):
    page = client.get(url := assets["shop.orders"].get_absolute_url()).text
    assert "raw.orders" in client.get(f"{url}lineage/").text
    for words in (
        "ana@example.com",
        "Affected rows: 12",
        "Rows: 90,210",
        "The schema of shop.orders",
    ):
        assert words in page
    assert "&lt;b&gt;total" in page
    assert "<b>total" not in page


def test_a_workflow_has_a_page_of_its_own(client, assets):
    pk = assets["load_orders"].pk
    assert client.get(f"/assets/{pk}/").url == f"/workflows/{pk}/"
    assert f'href="/workflows/{pk}/"' in client.get("/assets/").text


def test_a_services_alert_shows_its_labels(client, assets):
    page = client.get(assets["platform"].alerts.get().get_absolute_url()).text
    assert "<dt>items</dt><dd>3</dd>" in page
    assert "Open its source" in page


def test_a_change_made_meanwhile_is_not_overwritten_unasked(client, assets):
    orders = assets["shop.orders"]
    edits = form_of(client, orders) | {"domain": "Finance"}
    Api().post("events", {"type": "asset", "name": "shop.orders", "followers": ["bo@example.com"]})
    refused = client.post(f"/assets/{orders.pk}/edit/", edits)
    assert "changed this asset while you were editing" in refused.text
    assert 'value="Finance"' in refused.text
    assert Asset.objects.get(pk=orders.pk).domain == "Sales"
    client.post(f"/assets/{orders.pk}/edit/", edits | {"version": refused.context["form"].version})
    assert Asset.objects.get(pk=orders.pk).domain == "Finance"


def test_bad_edits_store_nothing(client, assets):
    orders = assets["shop.orders"]
    for bad in ({"url": "javascript:alert(1)"}, {"upstream": [orders.pk]}):
        answer = client.post(f"/assets/{orders.pk}/edit/", form_of(client, orders) | {"domain": "X"} | bad)
        assert list(answer.context["form"].errors) == list(bad)
    assert Asset.objects.get(pk=orders.pk).domain == "Sales"


def test_a_viewer_may_look_and_not_edit(client, assets):
    client.force_login(make_user("vi@example.com", role="viewer"))
    path = assets["shop.orders"].get_absolute_url()
    assert f"{path}edit/" not in client.get(path).text
    assert client.post(f"{path}edit/").status_code == 403


@pytest.mark.django_db(transaction=True)
def test_finding_and_editing_an_asset_in_a_browser(visit):
    assets = fill_catalog()
    page = visit("/assets/", make_user())
    assert_accessible(page)
    page.get_by_label("Type").select_option("Table")
    expect(page).to_have_url(re.compile("type=table"))
    page.get_by_role("link", name="shop.orders").click()
    page.get_by_role("link", name="Edit", exact=True).click()

    for label in ("Followers", "Assignees", "Mentions"):
        type_into(page.get_by_label(label), f"{label.lower()}@example.com, Data team")
    page.get_by_label("raw.orders").uncheck()
    type_into(page.get_by_placeholder("Find an asset to add"), "load")
    page.get_by_label("load_orders").check()
    type_into(page.get_by_placeholder("Find an asset to add"), "no such thing", over="load")
    expect(page.get_by_text("No other asset matches")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Save").click()

    expect(page.get_by_text("mentions@example.com, Data team")).to_be_visible()
    assert list(assets["shop.orders"].upstream.all()) == [assets["load_orders"]]
    assert AuditEntry.objects.filter(actor_email="ana@example.com", changes__has_key="followers").exists()
    page.set_viewport_size(PHONE)
    assert_fits_width(page)
    assert_accessible(page)


@pytest.mark.django_db(transaction=True)
def test_picking_a_services_channel_in_a_browser(visit, http_receiver):
    service, hook = fill_catalog()["platform"], make_channel("on-call", url=http_receiver.url())
    page = visit(service.get_absolute_url(), make_user())
    page.get_by_role("button", name="Pick channels").click()
    page.get_by_role("checkbox", name="on-call").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("button", name="Edit alerts")).to_be_visible()
    assert choices_of([service.pk])[service.pk] == {hook.pk: []}


@pytest.mark.parametrize(("named", "searches"), [(2, 2), (10, 1)])
def test_an_upstream_asset_is_found_by_name_first(client, named, searches):
    client.force_login(make_user(role="admin"))
    edited = Asset.objects.create(name="orders_report", type="table")
    Asset.objects.create(name="accounts", type="table", tags=["orders"])
    names = [f"shop.orders_{n}" for n in range(named)]
    Asset.objects.bulk_create(Asset(name=name, type="table") for name in names)

    with CaptureQueriesContext(connection) as queries:
        found = client.post(f"/assets/{edited.pk}/edit/upstream/", {"find": "ORDERS"}).context["found"]

    assert [asset.name for asset in found] == [*names, "accounts"][:10]
    assert sum("LIKE" in query["sql"] for query in queries) == searches


def test_a_table_says_who_hears_of_its_monitors_and_of_its_tests(client, assets):
    def told():
        return {one.who: one.why for one in client.get(f"/assets/{table.pk}/").context["also_told"]}

    table = assets["shop.orders"]
    assert told() == {}
    report_events(result("unique_id", "success", source="dbt"))
    for name, source, fields in [
        ("loads", "table", {"triggers": [{"table_monitors": ["stale", "volume"]}]}),
        ("tests", "test_case", {}),
        ("keys", "test_case", {"filters": [{"name": ["shop.orders.unique_id"]}]}),
    ]:
        make_channel(name, url="https://example.com/in")
        make_rule(name, [source], [{"channel": name}], **fields)
    assert told() == {
        "loads": 'The rule "loads", for late loads and unusual volume',
        "tests": 'The rule "tests", for failed tests',
        "keys": 'The rule "keys", for 1 of its 2 tests',
    }


@pytest.mark.time_machine("2027-01-04T12:00Z")
def test_a_summary_gives_its_times_in_the_readers_zone(client, assets):
    client.force_login(make_user("kai@example.com", timezone="Asia/Tokyo"))
    for model in (Alert, Incident):
        model.objects.update(summary="A run was due at Mon 04 Jan 11:00 UTC.")
    for path in ("/", "/alerts/", "/alerts/?view=alerts", assets["load_orders"].get_absolute_url()):
        assert "due at Mon 04 Jan 20:00 Asia/Tokyo." in client.get(path).text


def test_the_following_list_puts_what_is_broken_first(client, assets):
    for name in ("raw.orders", "shop.orders", "load_orders"):
        client.post(f"/assets/{assets[name].pk}/follow/")
    followed = client.get("/assets/following/").context["followed"]
    assert [(asset.name, look.label) for asset, look in followed] == [
        ("load_orders", "Failing"),
        ("shop.orders", "Warning"),
        ("raw.orders", "Healthy"),
    ]
