import pytest
from playwright.sync_api import expect

from alerts.facts.catalog.models import Asset
from tests.support.browser import assert_accessible, assert_fits_width, type_into
from tests.support.factories import Api, make_user, make_workflow, report_events
from tests.support.rules import alerts
from tests.support.tables import learn, load

pytestmark = pytest.mark.django_db


@pytest.fixture
def orders():
    learn()
    report_events(load(rows_written=40))
    return Asset.objects.get()


def test_a_limit_is_set_on_the_page_and_the_card_follows_it(visit, orders):
    page = visit(f"/assets/{orders.pk}/", make_user())
    card = page.get_by_role("region", name="Monitors")
    expect(card).to_contain_text("Alerting")
    page.get_by_role("button", name="Edit limits").click()
    type_into(page.get_by_label("Freshness"), "26h")
    type_into(page.get_by_label("Fewest rows"), "10")
    assert_accessible(page)
    page.get_by_role("button", name="Save").click()
    expect(card).to_contain_text("the least allowed is 10.")
    expect(card).not_to_contain_text("Alerting")
    page.set_viewport_size({"width": 375, "height": 800})
    assert_fits_width(page)


def test_the_api_changes_only_the_limits_that_are_sent_and_lists_the_readings(orders):
    api, path = Api(), f"assets/{orders.pk}/limits"
    assert (
        api.patch(path, {"freshness": "26h", "min_rows": 10, "holidays": ["2020-01-01"]}).status_code == 200
    )
    assert alerts("state") == ["resolved"]
    changed = api.patch(path, {"freshness": None, "min_rows": 50}).json()
    assert changed == api.get(path).json()
    assert changed == {
        "freshness": None,
        "min_rows": 50,
        "watch_metrics": [],
        "holidays": ["2020-01-01"],
        "timezone": "",
    }

    fresh, volume = api.get(f"assets/{orders.pk}/monitors").json()["items"]
    assert (fresh["status"], volume["status"]) == ("healthy", "alerting")
    assert volume["sentence"] == "40 rows; the least allowed is 50."
    assert (len(volume["readings"]), volume["readings"][-1]["direction"]) == (43, "down")

    for field, value in {"freshness": "0", "min_rows": -1, "holidays": ["XX"], "timezone": "Mars"}.items():
        assert [problem["field"] for problem in api.patch(path, {field: value}).json()["detail"]] == [field]
    assert api.patch(f"assets/{make_workflow('nightly').pk}/limits", {}).status_code == 404
