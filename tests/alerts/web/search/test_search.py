import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from playwright.sync_api import expect

from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Incident
from alerts.insight import search
from alerts.routing.rules.models import Rule
from tests.support.browser import PHONE, assert_accessible, assert_fits_width
from tests.support.factories import make_user, report, run

pytestmark = pytest.mark.django_db


@pytest.fixture
def find(client):
    client.force_login(make_user(role="admin"))

    def titles(text):
        answer = client.get("/search/", {"q": text}, headers={"HX-Request": "true"})
        return [hit.title for hit in answer.context["hits"]]

    return titles


def tables(*names, **fields):
    return Asset.objects.bulk_create(Asset(name=name, type="table", **fields) for name in names)


def incident(asset, title, state="resolved", **fields):
    now = timezone.now()
    times = {"opened_at": now, "last_alert_at": now, "resolved_at": now if state == "resolved" else None}
    return Incident.objects.create(
        asset=asset, problem=title, title=title, state=state, severity="critical", **times, **fields
    )


def test_the_best_match_comes_first_whatever_its_sort(find):
    tables("orders_old", retired_at=timezone.now())
    tables("orders", environment="ci")
    tables("a_orders", "orders_by_day_and_shop", "shop.main.orders", "customers")
    Rule.objects.create(name="Orders are late")
    assert find(" ORDERS ") == [
        *("shop.main.orders", "[ci] orders"),
        *("orders_by_day_and_shop", "Orders are late"),
        *("a_orders", "orders_old"),
    ]
    assert find("shop day") == ["orders_by_day_and_shop"]


def test_an_exact_name_is_not_crowded_out(find):
    tables(*(f"a{n}_sales" for n in range(30)), "warehouse.reporting.sales")
    found = find("sales")
    assert (found[0], len(found)) == ("warehouse.reporting.sales", search.EACH)


def test_an_old_incident_is_found_by_its_number_its_asset_or_while_it_lasts(find, monkeypatch):
    monkeypatch.setattr(search, "RECENT", 1)
    orders, other = tables("orders", "other")
    old = incident(orders, "Disk full")
    incident(other, "Open one", "open", summary="disk quota")
    incident(other, "Acknowledged disk", "acknowledged")
    incident(other, "Latest disk")
    tables(str(old.pk))
    for text in (str(old.pk), f"#{old.pk}", f"Incident {old.pk}"):
        assert find(text)[0] == "Disk full"
    assert find("orders") == ["orders", "Disk full"]
    assert find("disk") == ["Acknowledged disk", "Open one", "Latest disk"]


def test_pages_and_rules_are_found_only_by_those_who_may_open_them(find, client):
    Rule.objects.create(name="Users table")
    assert find("users") == ["Users", "Users table"]
    assert find("on call")[0] == "Rotations"
    client.force_login(make_user("bo@example.com", role="viewer", custom_permissions=[]))
    assert find("users") == []


@pytest.mark.parametrize("text", ["%", "a_c", "\\", "\0x", "9" * 40, "x " * 2_000, "٣"])
def test_odd_text_is_only_text(find, text):
    tables("abc")
    assert find(text) == []


def test_the_number_of_queries_is_fixed(find):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert find("load")
        return len(made)

    report(run("load_0", status="failed"))
    few = queries()
    report(*(run(f"load_{n}", status="failed") for n in range(1, 30)))
    Rule.objects.bulk_create(Rule(name=f"load {n}") for n in range(10))
    assert queries() == few


@pytest.mark.one_database
def test_searching_by_keyboard_and_on_a_phone(visit, live_server):
    report(run("load_orders", status="failed"), run("load_<b>users</b>", status="successful"))
    page = visit("/admin/accounts/user/", make_user(role="admin"))
    box, chosen = (
        page.get_by_role("combobox", name="Search Tocsin"),
        page.get_by_role("option", selected=True),
    )
    expect(page.locator("#search-opener")).to_be_visible()

    page.locator("#searchbar").press("/")
    expect(page.locator("#searchbar")).to_have_value("/")
    page.keyboard.press("Control+k")
    expect(box).to_be_focused()
    page.keyboard.type("load_")
    expect(page.get_by_role("status").filter(has_text="3 results")).to_be_visible()
    expect(chosen).to_contain_text("load_orders")
    page.keyboard.press("ArrowDown")
    expect(chosen).to_contain_text("load_<b>users</b>")
    expect(box).to_have_attribute("aria-activedescendant", chosen.get_attribute("id"))
    page.keyboard.press("Escape")
    expect(page.locator("#searchbar")).to_be_focused()

    # Enter at once, while the options are still those of the earlier text.
    page.keyboard.press("Tab")
    page.keyboard.press("/")
    page.keyboard.type(f"#{Incident.objects.get().pk}\n")
    expect(page).to_have_url(live_server.url + Incident.objects.get().get_absolute_url())

    page.set_viewport_size(PHONE)
    page.locator("#search-opener").click()
    page.keyboard.type("mutes")
    expect(chosen).to_contain_text("Mutes")
    assert_fits_width(page)
    assert_accessible(page)
    chosen.click()
    expect(page).to_have_url(f"{live_server.url}/mutes/")
