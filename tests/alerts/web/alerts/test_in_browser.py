from datetime import datetime, timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from alerts.incidents.alerts.models import Incident, Mute
from alerts.routing.incidents.actions import acknowledge
from deliveries.models import QuietHours
from tests.support.alerts import raise_alert
from tests.support.browser import PHONE, assert_accessible, assert_fits_width, type_into
from tests.support.factories import check, deliver, make_channel, make_user, report, run, subscribe


@pytest.fixture
def ana(transactional_db):
    return make_user(role="admin")


def acknowledged():
    return dict(Incident.objects.filter(acknowledged_at__isnull=False).values_list("title", "note"))


def test_one_of_the_nights_failures_is_acknowledged_on_a_phone(visit, page, ana, http_receiver):
    chat = make_channel("chat", "slack", url=http_receiver.url("/in"))
    names = ["load_" + "orders_" * 20, "sync", "export"]
    for name in names:
        subscribe(name, chat)
    now = timezone.now()
    night = {"start": (now - timedelta(hours=1)).time(), "end": (now + timedelta(hours=1)).time()}
    QuietHours.objects.create(name="night", everyone=True, **night)
    for name in names:
        report(run(name, error="Traceback\n  " + "x" * 300 + "\nKeyError: 'id'"))
        check()

    page.set_viewport_size(PHONE)
    visit("/alerts/", ana)
    expect(page.get_by_role("link", name="export failed")).to_be_in_viewport()
    assert_fits_width(page)
    page.get_by_role("link", name="Every alert").click()
    page.get_by_role("link", name=names[0]).click()
    expect(page.get_by_role("button", name="Acknowledge")).to_be_in_viewport()
    assert_fits_width(page)
    assert_accessible(page)
    type_into(page.get_by_label("Note"), "Known; rerun at nine")
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.get_by_role("button", name="Acknowledge", exact=True)).to_have_count(0)
    page.locator("#its-incident").click()
    expect(page.locator(".timeline")).to_contain_text("by ana@example.com For 8h Known; rerun at nine")

    QuietHours.objects.get().delete()
    deliver()
    [morning] = http_receiver.requests_to("/in")
    assert [name[:12] in str(morning.json) for name in names] == [False, True, True]


def test_failures_that_have_recovered_are_withdrawn_before_the_morning(visit, page, ana, http_receiver):
    chat = make_channel("chat", "slack", url=http_receiver.url("/in"))
    now = timezone.now()
    night = {"start": (now - timedelta(hours=1)).time(), "end": (now + timedelta(hours=1)).time()}
    QuietHours.objects.create(name="night", everyone=True, **night)
    names = ["held_load", "kept_load", "unchecked_load"]
    for name in names:
        check()
        subscribe(name, chat)
        report(run(name))
        report(run(name, "successful"))

    page.set_viewport_size(PHONE)
    button = page.get_by_role("button", name="Withdraw unsent alerts")
    for name in names[::2]:
        visit(Incident.objects.get(asset__name=name).get_absolute_url(), ana)
        assert_fits_width(page)
        button.click()
        expect(page.locator(".timeline")).to_contain_text("Its unsent alerts are withdrawn")
        expect(button).to_have_count(0)

    QuietHours.objects.get().delete()
    check()
    [morning] = http_receiver.requests_to("/in")
    assert [name in str(morning.json) for name in names] == [False, True, False]


def test_a_refresh_keeps_the_selection_the_note_and_the_focus(visit, page, ana):
    _, taken, _ = (raise_alert(title, workflow=title) for title in ("mine", "taken", "neither"))
    page.clock.install()
    visit("/alerts/", ana)
    page.get_by_label("Select mine").press("Space")
    page.get_by_label("Note").press_sequentially("half a")
    assert_accessible(page)

    raise_alert("newcomer")
    acknowledge([taken.incident_id], by="bo")
    page.clock.run_for(5_000)
    expect(page.get_by_label("Select newcomer")).not_to_be_checked()
    expect(page.get_by_label("Select mine")).to_be_checked()
    expect(page.get_by_text("1 incident selected")).to_be_visible()
    assert page.title().startswith("(3) Alerts")

    page.keyboard.type(" thought")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("“half a thought”")).to_be_visible()
    expect(page.get_by_label("Note")).to_be_hidden()
    assert acknowledged() == {"mine": "half a thought", "taken": ""}


def test_an_alerts_page_refreshes_around_the_note_and_says_when_it_cannot(visit, page, ana, console_errors):
    alert = raise_alert("mine")
    page.clock.install()
    visit(f"/alerts/{alert.pk}/", ana)
    page.get_by_label("Note").press_sequentially("half a")

    page.context.set_offline(True)
    page.clock.run_for(5_000)
    expect(page.get_by_text("may be out of date")).to_be_visible()
    page.context.set_offline(False)
    check()
    page.clock.run_for(5_000)
    expect(page.locator(".timeline")).to_contain_text("No alert recipients configured")
    expect(page.get_by_text("may be out of date")).to_be_hidden()
    page.keyboard.type(" thought")
    expect(page.get_by_label("Note")).to_have_value("half a thought")
    console_errors[:] = [e for e in console_errors if "DISCONNECTED" not in e and not e.startswith("htmx:")]


def test_a_storm_is_filtered_and_acknowledged_at_once_on_a_phone(visit, page, ana):
    report(*(run(f"job {number}") for number in range(60)))
    raise_alert("other", "warning")
    page.set_viewport_size(PHONE)
    visit("/alerts/", ana)
    page.get_by_role("button", name="Filters").click()
    with page.expect_navigation(url="**/alerts/?severity=critical"):
        page.get_by_label("Severity", exact=True).select_option("critical")

    page.get_by_label("Select all under Needs attention").check()
    page.get_by_role("button", name="Select all 60").click()
    expect(page.get_by_role("button", name="Acknowledge")).to_be_in_viewport()
    page.get_by_role("button", name="Acknowledge").click()

    expect(page.get_by_text("Acknowledged 60 incidents.")).to_be_visible()
    assert Incident.objects.get(state="open").title == "other"


def test_an_alert_is_muted_from_its_page_and_the_mute_ended(visit, page, ana):
    visit(f"/alerts/{raise_alert('mine').pk}/", ana)
    page.get_by_role("link", name="Mute this").click()
    type_into(page.get_by_label("Reason"), "Backfill")
    page.get_by_role("button", name="1 day").click()
    assert_accessible(page)
    page.get_by_role("button", name="Save").click()

    note = page.locator(".t-note", has_text="Muted by load until")
    expect(note).to_contain_text(": Backfill")
    mute = Mute.objects.get()
    assert datetime.fromisoformat(note.locator("time").get_attribute("datetime")) == mute.end
    assert (mute.assets, mute.end - mute.start) == (["load"], timedelta(days=1))
    visit("/mutes/").get_by_role("button", name="End now").click()
    expect(page.get_by_text("Ended", exact=True)).to_be_visible()


def test_quiet_hours_are_set_with_checkboxes(visit, page, ana):
    visit("/quiet-hours/new/", ana)
    type_into(page.get_by_label("Name"), "weekend")
    page.get_by_role("checkbox", name="Fri").check()
    page.get_by_label("Ends on").select_option("mon")
    page.get_by_label("Whole installation").check()
    page.get_by_role("button", name="Save").click()

    expect(page.get_by_text("Friday, 22:00 to Monday 07:00 (UTC)")).to_be_visible()
    assert_accessible(page)
