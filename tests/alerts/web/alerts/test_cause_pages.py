import pytest
from playwright.sync_api import expect

from alerts.incidents.alerts.models import Alert
from alerts.routing.raising import acknowledge
from alerts.web.alerts.drawing import MOST_DRAWN
from tests.support.browser import assert_accessible, assert_fits_width
from tests.support.causes import chain, ran
from tests.support.factories import make_user, report


def bad_night(reports=3, cause_status="failed"):
    chain("extract", "stage", "load")
    for number in range(reports):
        chain("load", f"report_{number}")
    followers = [ran(f"report_{number}", 20 + number, error="no rows") for number in range(reports)]
    report(
        ran("extract", 0, cause_status, "no such column <b>"), ran("load", 10), ran("other", 5), *followers
    )
    return Alert.objects.get(asset__name="extract")


def listed(client, **query):
    client.force_login(make_user(f"user{len(query)}@example.com"))
    rows = client.get("/alerts/", query).context["rows"]
    return [(row.alert.asset.name, row.follower_count, row.cause and row.cause.asset.name) for row in rows]


@pytest.mark.django_db
def test_open_followers_do_not_hide_under_an_acknowledged_cause(client):
    acknowledge([bad_night(0).pk], "ana")
    assert sorted(listed(client, state="open")) == [("load", 0, "extract"), ("other", 0, None)]


@pytest.mark.django_db
def test_a_search_finds_a_follower(client):
    bad_night()
    assert listed(client, q="report_1") == [("report_1", 0, "extract")]


@pytest.mark.django_db
def test_a_mild_cause_ranks_as_its_critical_followers_do(client):
    report(ran("earlier", 0))
    bad_night(cause_status="aborted")
    assert listed(client)[-1] == ("earlier", 0, None)


@pytest.mark.django_db
def test_a_large_incident_is_drawn_in_part_and_always_with_the_alert_at_hand(client):
    bad_night(70)
    client.force_login(make_user())
    last = Alert.objects.get(asset__name="report_69")
    incident = client.get(last.get_absolute_url()).context["incident"]
    drawn = [placed.node.alert for placed in incident.nodes if placed.node.alert]
    assert (len(drawn), incident.left_out, drawn[-1]) == (MOST_DRAWN + 1, 11, last)


def test_an_incident_is_one_row_that_opens_and_is_acknowledged_whole(visit):
    bad_night()
    page = visit("/alerts/", make_user())
    expect(page.locator(".alert:visible")).to_have_count(2)
    page.get_by_text("4 more alerts in this incident").click()
    report(ran("new", 30))
    page.evaluate("htmx.trigger('#live', 'refresh')")
    expect(page.locator(".alert:visible")).to_have_count(7)
    assert_accessible(page)
    page.get_by_label("Select extract failed").check()
    page.get_by_label("Also acknowledge the alerts that followed").check()
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_text("Acknowledged 5 alerts.")).to_be_visible()


def test_the_incident_is_drawn_on_a_phone_and_offers_its_followers(visit):
    page = visit(bad_night(39).get_absolute_url(), make_user())
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 375, "height": 800})
    page.reload()
    drawing = page.get_by_role("region", name="Affected lineage")
    expect(drawing.get_by_role("link")).to_have_count(42)
    expect(drawing.get_by_role("link").nth(1)).to_contain_text("stage")
    assert_accessible(page)
    assert_fits_width(page)
    page.get_by_label("Also acknowledge the 40 open alerts that followed").check()
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_text("Acknowledged 41 alerts.")).to_be_visible()
