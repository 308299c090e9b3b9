from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from tests.support.browser import PHONE, assert_accessible, type_into
from tests.support.factories import PASSWORD, make_channel, make_user, subscribe
from tests.support.workflow_pages import (
    allow_refusals,
    bell,
    button,
    open_editor,
    recipients_window,
    row,
    stored,
    tab_to,
    tick,
)


def test_channels_in_use_come_first_and_more_than_six_can_be_searched(visit, scene):
    subscribe("load_orders", scene.tickets)
    for name in ("one", "two", "three"):
        make_channel(name, "email")
    page = visit("/workflows/", scene.ana)
    editor = open_editor(page)
    expect(editor.get_by_role("tab")).to_have_text(["Alert", "Execution"])
    expect(editor.locator("[data-channel]").first).to_have_text("tickets Webhook")
    others = editor.locator("[data-channel-group]", has_text="Other channels")
    expect(others.locator("[data-channel]")).to_have_count(5)
    expect(others).to_contain_text("data-room Slack")
    expect(editor.get_by_role("searchbox")).to_have_count(0)

    button(editor, "Close").click()
    make_channel("seventh", "email")
    type_into(open_editor(page).get_by_role("searchbox"), "SLACK")
    expect(editor.locator("[data-channel]:visible")).to_have_text(["data-room Slack"])
    tick(editor, "data-room").check()
    type_into(editor.get_by_role("searchbox"), "nothing like it", over="SLACK")
    expect(editor.get_by_text("No channel matches.")).to_be_visible()
    button(editor, "Save").click()
    expect(editor).to_be_hidden()
    assert stored() == {"tickets": [], "data-room": []}


def test_changes_are_tagged_and_wait_for_save_or_revert(visit, scene):
    subscribe("load_orders", scene.tickets)
    page = visit("/workflows/", scene.ana)
    editor = open_editor(page)
    save, unsaved = button(editor, "Save"), editor.get_by_text("Unsaved changes")
    expect(save).to_be_disabled()
    tick(editor, "data-room").check()
    expect(save).to_be_enabled()
    tick(editor, "data-room").uncheck()
    expect(save).to_be_disabled()
    expect(unsaved).to_be_hidden()

    tick(editor, "data-room").check()
    tick(editor, "tickets").uncheck()
    expect(row(editor, "data-room")).to_contain_text("Adding")
    expect(row(editor, "tickets")).to_contain_text("Removing")
    expect(unsaved).to_be_visible()
    assert_accessible(page)
    page.once("dialog", lambda question: question.dismiss())
    button(editor, "Close").click()
    button(editor, "Revert").click()
    expect(unsaved).to_be_hidden()
    expect(tick(editor, "tickets")).to_be_checked()
    expect(tick(editor, "data-room")).not_to_be_checked()
    assert stored() == {"tickets": []}

    tick(editor, "data-room").check()
    save.click()
    expect(page.get_by_text("Alerts saved")).to_be_visible()
    expect(bell(page)).to_have_accessible_name("Alerts for load_orders: 2 active channels")
    assert stored() == {"tickets": [], "data-room": []}


def test_an_email_channel_needs_a_recipient(visit, page, scene):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    editor, window = open_editor(visit("/workflows/", scene.ana)), recipients_window(page)
    people = window.get_by_role("listitem")
    tick(editor, "Team mail").click()
    expect(window.get_by_text("Pick at least one recipient")).to_be_visible()
    expect(button(window, "Add channel")).to_be_disabled()
    assert_accessible(page)
    button(window, "Cancel").click()
    expect(tick(editor, "Team mail")).not_to_be_checked()
    expect(button(editor, "Save")).to_be_disabled()

    tick(editor, "Team mail").click()
    type_into(window.get_by_role("searchbox"), "benoit")
    expect(people).to_have_text(["Benoît Marchand ben@example.com"])
    type_into(window.get_by_role("searchbox"), "example.com", over="benoit")
    button(window, "Select all").click()
    window.get_by_role("searchbox").clear()
    expect(people).to_have_count(3)
    tick(window, "Selected only").check()
    expect(people).to_contain_text(["Ana", "Benoît"])
    expect(people).to_have_count(2)
    button(window, "Add channel").click()
    expect(row(editor, "Team mail")).to_contain_text("Adding")

    button(editor, "Edit recipients of Team mail").click()
    button(window, "Clear").click()
    expect(window.get_by_text("Pick at least one recipient")).to_be_visible()
    expect(button(window, "Done")).to_be_disabled()
    tick(window, "Cleo").check()
    button(window, "Done").click()
    assert stored() == {}
    button(editor, "Save").click()
    expect(editor).to_be_hidden()
    assert stored() == {"Team mail": ["cleo@example.org"]}


def test_a_departed_user_stays_listed_until_unticked(visit, scene):
    gone = make_user("gone@example.com")
    subscribe("load_orders", scene.mail, gone.email)
    gone.delete()
    make_channel("Other mail", "email")
    page = visit("/workflows/", scene.ana)
    editor, window = open_editor(page), recipients_window(page)
    expect(row(editor, "Team mail")).to_contain_text("gone@example.com No longer an active user")
    tick(editor, "Other mail").click()
    expect(window.get_by_role("listitem")).to_have_count(3)
    tick(window, "Ana").check()
    button(window, "Add channel").click()
    button(editor, "Save").click()
    expect(editor).to_be_hidden()
    assert stored() == {"Team mail": ["gone@example.com"], "Other mail": ["ana@example.com"]}

    button(open_editor(page), "Edit recipients of Team mail").click()
    tick(window, "gone@example.com No longer an active user").uncheck()
    tick(window, "Cleo").check()
    button(window, "Done").click()
    expect(row(editor, "Team mail").get_by_role("listitem")).to_have_text(
        ["cleo@example.org Adding", "gone@example.com No longer an active user Removing"]
    )
    button(editor, "Save").click()
    expect(editor).to_be_hidden()
    assert stored()["Team mail"] == ["cleo@example.org"]


def test_a_failed_save_stores_nothing_and_keeps_the_edits(visit, scene, console_errors):
    page = visit("/workflows/", scene.ana)
    editor = open_editor(page)
    tick(editor, "data-room").check()
    tick(editor, "tickets").check()
    page.route("**/save/", lambda route: route.abort(), times=1)
    button(editor, "Save").click()
    expect(editor.get_by_role("alert")).to_have_text("Failed to save alerts Tocsin cannot be reached.")

    scene.tickets.delete()
    button(editor, "Save").click()
    expect(editor.get_by_role("alert")).to_have_text("Failed to save alerts That channel no longer exists.")
    expect(row(editor, "data-room")).to_contain_text("Adding")
    assert stored() == {}

    tick(editor, "tickets").uncheck()
    button(editor, "Save").click()
    expect(editor).to_be_hidden()
    assert stored() == {"data-room": []}
    allow_refusals(console_errors)


def test_what_someone_else_saved_is_not_overwritten(visit, scene, console_errors):
    editor = open_editor(visit("/workflows/", scene.ana))
    tick(editor, "data-room").check()
    subscribe("load_orders", scene.tickets)
    button(editor, "Save").click()
    expect(editor.get_by_role("alert")).to_contain_text("Someone else saved changes")
    expect(tick(editor, "data-room")).to_be_checked()
    assert stored() == {"tickets": []}

    button(editor, "Revert").click()
    expect(tick(editor, "tickets")).to_be_checked()
    tick(editor, "data-room").check()
    button(editor, "Save").click()
    expect(editor).to_be_hidden()
    assert stored() == {"tickets": [], "data-room": []}
    allow_refusals(console_errors)


def test_remove_alerts_clears_everything_after_a_confirmation(visit, scene):
    subscribe("load_orders", scene.tickets)
    subscribe("load_orders", scene.mail, "ana@example.com")
    page = visit(f"/workflows/{scene.orders.pk}/", scene.ana)
    editor, question = open_editor(page), page.get_by_role("alertdialog")
    button(editor, "Remove alerts").click()
    expect(question).to_contain_text("cannot be undone")
    button(question, "Cancel").click()
    assert len(stored()) == 2
    button(editor, "Remove alerts").click()
    button(question, "Remove alerts").click()
    expect(page.get_by_text("No channel is picked for this workflow.")).to_be_visible()
    assert stored() == {}


def test_saving_after_the_sign_in_expired_leads_to_sign_in_and_back(visit, scene, live_server):
    page = visit("/workflows/?q=orders", scene.ana)
    editor = open_editor(page)
    tick(editor, "tickets").check()
    Session.objects.all().delete()
    button(editor, "Save").click()
    type_into(page.locator("[name=username]"), "ana@example.com")
    type_into(page.locator("[name=password]"), PASSWORD)
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{live_server.url}/workflows/?q=orders")
    assert stored() == {}


def test_alerts_can_be_picked_saved_and_removed_by_keyboard_alone(visit, scene):
    page = visit("/workflows/", scene.ana)
    editor, window = page.locator("#window"), recipients_window(page)

    def press(target, key="Enter"):
        tab_to(page, target)
        page.keyboard.press(key)

    press(bell(page))
    press(tick(editor, "tickets"), "Space")
    press(button(editor, "Revert"))
    expect(editor.get_by_role("checkbox").first).to_be_focused()
    press(tick(editor, "Team mail"), "Space")
    page.keyboard.type("cleo\n")
    press(tick(window, "Cleo"), "Space")
    press(button(window, "Add channel"))
    expect(tick(editor, "Team mail")).to_be_focused()
    press(button(editor, "Save"))
    expect(bell(page)).to_have_accessible_name("Alerts for load_orders: 1 active channel")
    expect(bell(page)).to_be_focused()
    assert stored() == {"Team mail": ["cleo@example.org"]}

    page.keyboard.press("Enter")
    expect(editor.get_by_role("tab", name="Alert")).to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(editor.get_by_text("No alert notifications in this period")).to_be_visible()
    page.keyboard.press("ArrowLeft")
    press(button(editor, "Remove alerts"))
    press(button(page.get_by_role("alertdialog"), "Remove alerts"))
    expect(bell(page)).to_have_accessible_name("Alerts for load_orders: 0 active channels")
    expect(bell(page)).to_be_focused()
    assert stored() == {}

    page.keyboard.press("Enter")
    expect(editor).to_be_visible()
    page.keyboard.press("Escape")
    expect(editor).to_be_hidden()
