import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from alerts.common.edit_conflicts import version_of
from alerts.detection.smart.configure import save_settings
from alerts.detection.smart.models import Entity, SmartSettings
from alerts.detection.smart.policy import GLOBAL, Choices, stored_choices
from alerts.incidents.alerts.models import Alert
from tests.support.browser import PHONE, assert_accessible, assert_fits_width, type_into
from tests.support.factories import make_user, make_workflow, report, run
from tests.support.silence import ago, batch, feed
from tests.support.streams import post_and_wait

pytestmark = pytest.mark.django_db
DRIFTED = {"source_rows": 100, "target_rows": 90}


@pytest.fixture
def operator(client):
    client.force_login(make_user())
    return client


def slowed(entity="invoices"):
    feed(*(batch(entity, at=ago(minutes=n), rows=1000 if n > 2 else 100, latency_ms=850) for n in range(40)))
    return Entity.objects.get(key=entity)


def charts(response):
    return [json.loads(found) for found in re.findall(r'application/json">(\{"title.*?)</', response.text)]


def test_cards_come_gravest_first_and_paging_reaches_each_once(operator):
    feed(*(batch(f"e{n}") for n in range(60)), batch("drifts", **DRIFTED), batch("x", "broken"))
    report(run("broken"))
    first = operator.get("/patterns/").context["page"]
    second = operator.get("/patterns/", {"cursor": first.next}).context["page"]
    assert [row.shown_status for row in first.rows[:3]] == ["ERROR", "WARNING", "HEALTHY"]
    assert len({row.pk for row in first.rows + second.rows}) == len(first.rows + second.rows) == 62
    for query in ({"status": "WARNING"}, {"q": "ORDERS drif"}):
        assert [str(row.entity) for row in operator.get("/patterns/", query).context["page"].rows] == [
            "drifts"
        ]
    nonsense = {"cursor": "x", "pipeline": "9" * 30, "status": "\0", "q": "\0"}
    assert operator.get("/patterns/", nonsense).status_code == 200


def test_pages_cost_the_same_queries_for_any_number(operator):
    def queries(count):
        feed(*(batch(f"e{n}", f"p{n}", **DRIFTED) for n in range(count)))
        form = operator.get("/settings/smart-alerts/").context["form"]
        values = {field.name: field.value() for field in form}
        with CaptureQueriesContext(connection) as captured:
            operator.get("/patterns/")
            assert (
                f"{count} alerts would"
                in post_and_wait(operator, "/settings/smart-alerts/simulate/", values).text
            )
        return len(captured)

    assert queries(2) == queries(30)


def test_an_entitys_chart_has_its_values_band_and_alerts(operator):
    rows, latency = charts(operator.get(f"/patterns/{slowed().pk}/"))
    assert rows["points"][-1]["text"] == ["100 rows", "Expected band: 950 to 1,050"]
    assert [mark["note"] for mark in rows["marks"]] == [Alert.objects.get().summary]
    assert (latency["points"][-1]["text"], latency["marks"]) == (["850ms", "Expected band: 0s to 2.55s"], [])


def test_a_long_chart_is_thinned_without_losing_a_spike(operator):
    feed(*(batch(at=ago(seconds=n), rows=9000 if n == 1234 else 1000 + n % 7) for n in range(3000)))
    [chart] = charts(operator.get(f"/patterns/{Entity.objects.get().pk}/"))
    assert len(chart["points"]) <= 1000
    assert max(point["value"] for point in chart["points"]) == 9000


def test_simulate_uses_the_unsaved_values_and_stores_nothing(operator):
    entity = slowed()
    url = f"/settings/smart-alerts/{entity.asset_id}/simulate/"
    answer = post_and_wait(
        operator, url, {"throughput_enabled": "False", "latency_threshold_minutes": "0.01"}
    )
    assert [finding.type for _, finding in answer.context["fired"]] == [
        "REPLICATION_LATENCY_THRESHOLD_EXCEEDED"
    ]
    assert [len(chart["marks"]) for chart in charts(answer)] == [0, 1]
    assert (SmartSettings.objects.count(), Alert.objects.count()) == (0, 1)


@pytest.mark.parametrize("value", ["1", "0", "nan", "inf", "0,3", "much"])
def test_a_value_out_of_range_is_refused_beside_its_field(operator, value):
    url = f"/settings/smart-alerts/{make_workflow('p').pk}/save/"
    answer = operator.post(url, {"throughput_alpha": value, "version": version_of(Choices())})
    assert (answer.status_code, list(answer.context["form"].errors)) == (422, ["throughput_alpha"])
    assert not SmartSettings.objects.exists()


def test_a_save_overwrites_nothing_that_someone_else_saved(operator):
    pk = make_workflow("p").pk
    version = operator.get(f"/settings/smart-alerts/{pk}/").context["version"]
    save_settings({pk: Choices({"drift_percent": 1})})
    answer = operator.post(f"/settings/smart-alerts/{pk}/save/", {"drift_percent": "9", "version": version})
    assert (answer.status_code, stored_choices([pk])[pk].overrides) == (409, {"drift_percent": 1})


def test_the_global_form_stores_only_what_differs_and_is_not_for_operators(operator):
    page = operator.get("/settings/smart-alerts/").context
    values = {field.name: field.value() for field in page["form"] if field.value() is not False}
    values |= {"version": page["version"], "stall_minutes": "7.5", "entities": " a \n\nb*\na"}
    del values["drift_enabled"]
    assert operator.post("/settings/smart-alerts/save/", values).status_code == 403
    operator.force_login(make_user("bo@example.com", "admin"))
    assert operator.post("/settings/smart-alerts/save/", values).status_code == 200
    assert stored_choices(())[GLOBAL] == ({"drift_enabled": False, "stall_minutes": 7.5}, ["a", "b*"])


def test_overriding_resetting_and_simulating_in_a_browser(visit, console_errors):
    pk = slowed("<b>invoices").asset_id
    save_settings(
        {GLOBAL: Choices({"drift_percent": 8}), pk: Choices({"drift_percent": 2, "stall_minutes": 9})}
    )
    page = visit("/patterns/", make_user())
    expect(page.get_by_role("article")).to_contain_text(re.compile(r"WARNING.*100 rows.*850ms", re.S))
    page.get_by_role("link", name="<b>invoices").click()
    page.wait_for_function("() => Object.keys(Chart.instances).length === 2")
    assert_accessible(page)
    page.get_by_role("link", name="Settings and Simulate").click()

    drift = page.get_by_role("group", name="Row count drift")
    save = page.get_by_role("button", name="Save")
    expect(drift).to_contain_text("Global: 8")
    expect(save).to_be_disabled()
    drift.get_by_role("button", name="Reset to inherit").click()
    expect(drift).to_contain_text("Removing")
    page.get_by_role("button", name="Revert").click()
    expect(drift.get_by_role("textbox")).to_have_value("2")

    drift.get_by_role("button", name="Reset to inherit").click()
    type_into(page.get_by_label("Smoothing (alpha)", exact=True), "3")
    page.get_by_role("button", name="Simulate").click()
    expect(page.get_by_text("This must be less than 1.")).to_be_visible()
    assert "422" in console_errors.pop()
    type_into(page.get_by_label("Smoothing (alpha)", exact=True), "", over="3")
    page.get_by_role("button", name="Simulate").click()
    expect(page.get_by_role("heading", name="1 alert would have fired")).to_be_visible()
    page.wait_for_function("() => Object.keys(Chart.instances).length === 2")
    page.set_viewport_size(PHONE)
    assert_accessible(page)
    assert_fits_width(page)

    save.click()
    expect(page.get_by_text("Smart alerts saved")).to_be_visible()
    expect(save).to_be_disabled()
    assert stored_choices([pk])[pk].overrides == {"stall_minutes": 9}
