"""Setting up and living with a rotation, as people do."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from alerts.detection.escalation import advance
from alerts.routing.escalation.models import Policy
from alerts.routing.rotations.models import Rotation
from alerts.routing.rotations.rota import Rota
from alerts.routing.rules.models import Rule
from alerts.routing.workflows.subscriptions import ON_CALL, add_channels
from tests.support.browser import PHONE, assert_accessible, assert_fits_width, type_into
from tests.support.contacts import add_method, push_url
from tests.support.escalation import handle
from tests.support.factories import deliver, make_user, make_workflow, report, run
from tests.support.rotations import ANA, BEN, CALENDAR, CLEO, make_rotation, utc
from tests.support.rules import make_rule
from tests.support.workflow_pages import button, open_editor, stored, tick

pytestmark = [pytest.mark.one_database, pytest.mark.usefixtures("clock")]


@pytest.fixture
def users(transactional_db):
    roles = {ANA: "admin", BEN: "viewer", CLEO: "viewer"}
    return [make_user(address, role, name=address.split("@")[0].title()) for address, role in roles.items()]


def test_a_rotation_made_in_the_browser_pages_the_person_on_call_and_then_the_next(
    visit, users, clock, http_receiver, smtp_receiver
):
    workflows = [make_workflow(name) for name in ("load_a", "load_b", "load_c")]
    page = visit("/on-call/new/", users[0])
    type_into(page.get_by_label("Name"), "Data")
    page.get_by_label("Time zone", exact=True).select_option("Europe/Rome")
    for address in (BEN, ANA, CLEO):
        page.get_by_label("Add a person to layer 1").select_option(address)
    button(page, f"Move up: {ANA}").click()
    expect(page.locator("#preview > p").nth(1)).to_have_text("Mon 11 Jan, 08:00 Ben")
    assert_accessible(page)
    button(page, "Save").click()
    button(page, "Add override").click()
    page.get_by_label("On call", exact=True).select_option(CLEO)
    page.get_by_label("From").fill("2027-01-09T08:00")  # the keys for a time depend on the browser's language
    page.get_by_label("Until").fill("2027-01-10T08:00")
    button(page, "Add").click()
    expect(page.locator(".c-override").first).to_have_text("08:00 Cleo for Ana")
    assert_accessible(page)

    page.get_by_role("link", name="Edit", exact=True).click()
    button(page, f"Remove: {BEN}").click()
    expect(page.get_by_text("Unsaved changes")).to_be_visible()
    expect(page.locator("#preview")).not_to_contain_text("Ben")
    button(page, "Revert").click()
    expect(button(page, f"Remove: {BEN}")).to_be_visible()
    expect(page.locator("#preview")).to_contain_text("Ben")

    type_into(visit("/escalation/new/").get_by_label("Name"), "Night")
    type_into(page.get_by_label("After").first, "15m")
    page.get_by_role("group", name="Whoever is next on call").first.get_by_label("Data").check()
    button(page, "Save").click()
    expect(page.get_by_text("Saved the policy")).to_be_visible()
    page.goto("about:blank")
    add_channels([workflow.pk for workflow in workflows], {ON_CALL: ["Data"]})  # the bell has a test below

    for user in users:
        add_method(user, "apprise", url=push_url(http_receiver, user.email.split("@")[0]))
        add_method(user, "email", 5)

    def reached():
        advance(), deliver()
        found = [request.path.strip("/") for request in http_receiver.requests]
        found += [address for mail in smtp_receiver.messages for address in mail.recipients]
        http_receiver.requests.clear(), smtp_receiver.messages.clear()
        return found

    turns = [("09 12:00", CLEO, "ben"), ("11 07:00", ANA, "ben"), ("11 08:01", BEN, "cleo")]
    for workflow, (at, person, following) in zip(workflows, turns, strict=True):
        handle(workflow.name, policy_id=Policy.objects.get().pk)
        clock.move_to(utc(f"2027-01-{at}"))
        reached()
        report(run(workflow.name))
        for expected in (person.split("@")[0], person, following):
            assert reached() == [expected]
            clock.shift(timedelta(minutes=8))
        reached()


def test_cover_for_me_takes_two_clicks_on_a_phone_and_a_swap_one_more(visit, users, page):
    rotation = make_rotation()
    page.set_viewport_size(PHONE)
    button(visit("/on-call/", users[1]), "Cover for me").first.click()
    expect(button(page, "Cleo")).to_be_visible()
    assert_accessible(page), assert_fits_width(page)
    button(page, "Cleo").click()
    expect(page.get_by_text("The shift goes to Cleo.")).to_be_visible()

    button(page, "Cover for me").first.click()
    page.get_by_label("Or swap it for").select_option(label="Ana: Mon 25 Jan, 08:00 to Mon 1 Feb, 08:00")
    button(page, "Swap").click()
    expect(page.get_by_text("The shifts are swapped.")).to_be_visible()
    shifts = Rota().shifts(rotation.pk, utc("2027-01-11 08:00"), utc("2027-02-08 08:00"))
    assert [shift.duty.people for shift in shifts if shift.duty.covered] == [(CLEO,), (BEN,), (ANA,)]
    page.get_by_role("link", name="Data").click()
    expect(page.get_by_text("Made by ben@example.com")).to_have_count(3)
    assert_fits_width(page)


def test_the_bell_and_the_rule_form_keep_rotations_and_a_calendar_is_uploaded(visit, users):
    make_rotation(), make_rotation("Platform"), make_workflow("load_orders")
    page = visit("/workflows/", users[0])
    for name in ("Data", "Platform"):
        tick(editor := open_editor(page), name).check()
        button(editor, "Save").click()
        expect(editor).to_be_hidden()
    assert stored() == {None: ["Data", "Platform"]}
    button(editor := open_editor(page), "Remove alerts").click()
    button(page.get_by_role("alertdialog"), "Remove alerts").click()
    expect(editor).to_be_hidden()
    assert stored() == {}

    rule = make_rule(destinations=[{"on_call": "data"}])
    button(visit(f"/rules/{rule.pk}/edit/"), "Add Next on call").click()
    page.get_by_role("group", name="Next on call destination").get_by_label("Rotation").select_option(
        "Platform"
    )
    button(page, "Save").click()
    expect(page.get_by_text("whoever is next on call for Platform").first).to_be_visible()
    page.wait_for_url(f"**/rules/{rule.pk}/")
    assert Rule.objects.get().destinations == [{"on_call": "Data"}, {"next_on_call": "Platform"}]
    visit(f"/on-call/{Rotation.objects.first().pk}/edit/").get_by_text("Follow an iCal calendar").click()
    file = {"name": "a.ics", "mimeType": "text/calendar", "buffer": (CALENDAR % CLEO).encode()}
    page.get_by_label("Or a file").set_input_files(file)
    expect(page.locator("#preview > p").first).to_have_text("Now Cleo")
    button(page, "Save").click()
    expect(page.get_by_text("It follows a calendar file.")).to_be_visible()
    page.get_by_role("link", name="Edit", exact=True).click()
    button(page, "Delete").click()
    expect(button(page.get_by_role("alertdialog"), "Delete")).to_be_disabled()
