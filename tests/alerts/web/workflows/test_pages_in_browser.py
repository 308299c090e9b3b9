from datetime import timedelta

from django.utils import timezone
from playwright.sync_api import expect

from alerts.facts.catalog.models import Asset
from alerts.routing.workflows.models import Subscription
from alerts.web.workflows.views.listing import PAGE_SIZE
from channels.models import Channel
from deliveries import log
from deliveries.codes import ReasonCode
from deliveries.models import LogEntry, LogLink
from tests.support.browser import PHONE, assert_accessible, assert_fits_width, type_into
from tests.support.factories import check, make_user, report, run, subscribe
from tests.support.workflow_pages import bell, button, open_editor, recipients_window, stored, tick

TOOLTIP = "Set up notification channels in Admin first"


def names(page):
    return page.get_by_role("article").get_by_role("heading")


def test_cards_show_status_runs_and_bell_and_the_toolbar_narrows_them(visit, scene):
    report(
        run(status="successful"), run(), run("crm_sync", "successful", source="airflow"), run("Daily_sync")
    )
    subscribe("load_orders", scene.tickets)
    subscribe("load_orders", scene.room)
    Channel.objects.filter(name="data-room").update(active=False)
    page = visit("/workflows/", scene.ana)
    expect(names(page)).to_have_text(["crm_sync", "Daily_sync", "load_orders"])
    card = page.get_by_role("article").last
    expect(card).to_contain_text("Failed")
    expect(card.get_by_role("img")).to_have_accessible_name("Recent runs: 1 successful, 1 failed")
    expect(bell(page).locator("span").last).to_have_text("1")
    assert_accessible(page)

    button(page, "Alerts only").click()
    expect(names(page)).to_have_text(["load_orders"])
    button(page, "Show all workflows").click()
    expect(names(page)).to_have_count(3)
    type_into(page.get_by_label("Search workflows"), "SYNC")
    expect(names(page)).to_have_text(["crm_sync", "Daily_sync"])
    page.get_by_role("link", name="Failing").click()
    expect(names(page)).to_have_text(["Daily_sync"])
    page.get_by_label("Source").select_option("airflow")
    page.get_by_role("link", name="Clear filters").click()
    expect(names(page)).to_have_count(3)


def test_the_bell_is_disabled_without_channels_or_the_right_to_see_them(visit, scene):
    blind = make_user("blind@example.com", custom_permissions=["manage_workflow_alerts"])
    page = visit("/workflows/", blind)
    expect(bell(page)).to_be_disabled()
    expect(bell(page)).to_have_attribute("title", TOOLTIP)
    Channel.objects.all().delete()
    visit("/workflows/", scene.ana)
    expect(bell(page)).to_be_disabled()
    bell(page).click(force=True)
    expect(page.get_by_text(TOOLTIP)).to_be_visible()


def test_alerts_are_added_to_and_removed_from_many_workflows(visit, scene):
    report(*(run(f"load_{n:02}") for n in range(PAGE_SIZE + 5)), run("other"))
    subscribe("load_00", scene.mail, "ben@example.com")
    page = visit("/workflows/?q=load", scene.ana)
    window = page.locator("#window")
    tick(page, "Select load_00").check()
    button(page, "Select all 30").click()
    button(page, "Add alerts").click()
    expect(window).to_have_accessible_name("Add alerts to 30 workflows")
    tick(window, "tickets").check()
    tick(window, "Team mail").click()
    tick(recipients_window(page), "Ana").check()
    button(recipients_window(page), "Add channel").click()
    button(window, "Save").click()
    expect(page.get_by_text("Alerts added to 30 workflows")).to_be_visible()
    assert stored("load_00") == {"tickets": [], "Team mail": ["ana@example.com", "ben@example.com"]}
    assert stored("load_28") == {"tickets": [], "Team mail": ["ana@example.com"]}
    assert stored("other") == {}

    expect(tick(page, "Select load_00")).not_to_be_checked()
    tick(page, "Select load_01").check()
    tick(page, "Select load_02").check()
    button(page, "Remove alerts").click()
    expect(window.get_by_role("checkbox")).to_have_count(2)
    tick(window, "Team mail").check()
    button(window, "Remove alerts").click()
    expect(page.get_by_text("Alerts removed from 2 workflows")).to_be_visible()
    assert stored("load_01") == {"tickets": []}
    assert Subscription.objects.count() == 58


def test_the_execution_tab_shows_this_workflows_log_for_a_period(visit, scene, smtp_receiver):
    subscribe("load_orders", scene.mail, "ana@example.com")
    subscribe("other", scene.tickets)
    report(run(run_id="nightly-7", error="KeyError: <b>id</b>"), run("other"))
    check()
    about = list(LogLink.objects.filter(asset_id=scene.orders.pk))
    earlier = [
        log.Line(status, ReasonCode.DELIVERED, f"Because {status}", about, scene.room)
        for status in LogEntry.Status
    ]
    log.write(earlier * 4, timezone.now() - timedelta(days=10))
    page = visit("/workflows/", scene.ana)
    editor = open_editor(page)
    editor.get_by_role("tab", name="Execution").click()
    expect(editor.get_by_role("columnheader")).to_have_text(
        ["Time", "Channel", "Recipient", "Runs", "Status", "Reason"]
    )
    expect(editor.locator("tbody tr")).to_have_count(1)
    expect(editor.locator("tbody td")).to_contain_text([":", "Team mail", "ana@", "nightly-7", "Sent", "250"])
    button(editor, "Message as sent").click()
    message = page.get_by_role("dialog", name="Job Failure Alert - 1 Failed Job")
    expect(message).to_contain_text("KeyError: <b>id</b>")
    button(message, "Close").click()

    editor.get_by_label("Period").select_option(label="Last 30 days")
    expect(editor.locator("tbody .t-badge")).to_contain_text(
        ["Skipped", "Cancelled", "Held", "Retrying", "Failed", "Sent"]
    )
    assert_accessible(page)
    editor.get_by_role("link", name="Older").click()
    expect(editor.locator("tbody tr")).to_have_count(5)
    assert page.url.endswith("/workflows/")


def test_a_workflows_page_fits_a_phone(visit, page, scene):
    name, now = "load_" + "orders_" * 30, timezone.now()
    asset = subscribe(name, scene.mail, "ana@example.com")
    times = {"started_at": now - timedelta(seconds=95), "ended_at": now}
    report(run(name, "successful", ended_at=now - timedelta(hours=1)), run(name, error="x" * 400, **times))
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    visit("/workflows/", scene.ben)
    assert_fits_width(page)
    page.get_by_role("link", name=name).click()
    expect(page.get_by_role("region", name="Duration")).to_contain_text("longest 1m 35s")
    expect(page.get_by_role("region", name="Who hears of failures")).to_contain_text("ana@example.com")
    alert = page.get_by_role("region", name="Incidents").get_by_role("link").first
    expect(alert).to_have_attribute("href", asset.incidents.get().get_absolute_url())
    page.locator("summary").click()
    assert_fits_width(page)
    assert_accessible(page)


def test_a_workflow_is_added_in_the_admin_with_its_alerts(visit, scene):
    page = visit("/workflows/", scene.ana)
    page.get_by_role("link", name="Add workflow").click()
    type_into(page.locator("[name=name]"), "close_workbooks")
    tick(page, "Team mail").check()
    page.locator(f"[name=recipients_{scene.mail.pk}]").select_option("ben@example.com", force=True)
    page.locator("[name=_save]").click()
    expect(page.get_by_text("was added successfully")).to_be_visible()
    assert stored("close_workbooks") == {"Team mail": ["ben@example.com"]}
    report(run("close_workbooks", source="airflow"))
    assert Asset.objects.get(name="close_workbooks").source == "airflow"
