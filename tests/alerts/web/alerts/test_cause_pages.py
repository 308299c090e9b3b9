import re

import pytest
from playwright.sync_api import expect

from alerts.routing.incidents.actions import acknowledge
from tests.support.browser import assert_accessible, assert_fits_width, type_into
from tests.support.causes import chain, ran
from tests.support.factories import make_user, report
from tests.support.incidents import incident_of


def bad_night(reports=3, cause_status="failed"):
    chain("extract", "stage", "load")
    for number in range(reports):
        chain("load", f"report_{number}")
    followers = [ran(f"report_{number}", 20 + number, error="no rows") for number in range(reports)]
    report(
        ran("extract", 0, cause_status, "no such column <b>"), ran("load", 10), ran("other", 5), *followers
    )
    return incident_of("extract")


def listed(client, **query):
    rows = client.get("/alerts/", query).context["rows"]
    return [(r.incident.asset.name, r.follower_count, r.cause and r.cause.asset.name) for _, r in rows]


@pytest.mark.usefixtures("operator")
def test_open_followers_do_not_hide_under_an_acknowledged_cause(client):
    acknowledge([bad_night(0).pk], "ana")
    assert listed(client) == [("other", 0, None), ("extract", 1, None)]
    assert listed(client, state="open") == [("other", 0, None), ("load", 0, "extract")]


@pytest.mark.usefixtures("operator")
def test_a_follower_that_outlasts_its_cause_is_a_row_of_its_own(client):
    bad_night(1)
    report(ran("extract", 40, "successful"), ran("load", 50, "successful"))
    assert sorted(listed(client)) == [("extract", 1, None), ("other", 0, None), ("report_0", 0, "extract")]


@pytest.mark.usefixtures("operator")
def test_a_search_finds_a_follower(client):
    bad_night()
    assert listed(client, q="report_1") == [("report_1", 0, "extract")]


@pytest.mark.usefixtures("operator")
def test_a_mild_cause_ranks_as_its_critical_followers_do(client):
    report(ran("earlier", 0))
    bad_night(cause_status="aborted")
    assert listed(client)[-1] == ("earlier", 0, None)


@pytest.mark.usefixtures("operator")
def test_a_large_incident_is_drawn_in_part_and_always_with_the_one_at_hand(client):
    cause, last = bad_night(70), incident_of("report_69")
    assert "Grouped because: downstream of load." in client.get(last.get_absolute_url()).text
    drawing = client.get(f"{last.get_absolute_url()}lineage/").context["drawing"]
    boxes = {box.standing.name: box for box in drawing.boxes}
    assert len(boxes) < 15 < 70 < drawing.total
    assert (boxes["extract"].remark, boxes["report_69"].url) == ("likely cause", last.get_absolute_url())
    assert ("extract", 71, None) in listed(client)
    assert listed(client, cause=cause.pk)[0] == ("report_69", 0, "extract")


def test_a_cause_is_one_row_that_unfolds_and_a_follower_is_detached(visit):
    bad_night()
    page = visit("/alerts/", make_user())
    expect(page.locator(".alert:visible")).to_have_count(2)
    page.get_by_text("4 incidents follow from this").click()
    report(ran("new", 30))
    page.evaluate("htmx.trigger('#live', 'refresh')")
    expect(page.locator(".alert:visible")).to_have_count(7)
    page.get_by_label("Select report_1 failed").check()
    assert_accessible(page)
    page.get_by_role("button", name="Detach").click()
    expect(page.get_by_text("3 incidents follow from this")).to_be_visible()
    page.get_by_label("Select extract failed").check()
    expect(page.get_by_role("button", name="Detach")).to_be_hidden()
    page.get_by_role("button", name="Resolve").click()
    expect(page).to_have_title(re.compile(r"^\(3\) Alerts"))


def test_an_incident_is_worked_on_from_a_phone(visit):
    page = visit(bad_night(39).get_absolute_url(), make_user())
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 375, "height": 800})
    page.reload()
    drawing = page.get_by_role("region", name="Lineage graph")
    expect(drawing.get_by_role("link").nth(1)).to_contain_text("stage")
    drawing.get_by_role("link", name="more downstream of load").click()
    expect(drawing.locator(".l-box")).to_have_count(42)
    page.get_by_role("button", name="More").click()
    assert_accessible(page)
    assert_fits_width(page)

    def press(button, told):
        lines = page.locator(".timeline li", has_text=told)
        before = lines.count()
        page.get_by_role("button", name=button, exact=True).click()
        expect(lines).to_have_count(before + 1)

    type_into(page.get_by_label("Acknowledge for"), "2h")
    press("Acknowledge", "Acknowledged by ana@example.com For 2h")
    press("Extend", "For 8h")
    press("Undo acknowledgement", "Reopened by")
    page.get_by_label("Assignee").select_option(label="Me")
    press("Assign", "To ana@example.com")
    page.get_by_label("New severity").select_option("warning")
    press("Change severity", "To warning")
    type_into(page.get_by_label("Note"), "Column renamed")
    press("Comment", "Column renamed")
    press("Resolve", "Resolved")
    expect(page.get_by_role("button", name="Acknowledge")).to_have_count(0)
    press("Reopen", "Reopened by")
