import pytest
from playwright.sync_api import expect

from alerts.accounts.first_admin import setup_link
from alerts.accounts.models import User
from tests.support.browser import PHONE, assert_accessible, assert_fits_width, type_into
from tests.support.factories import PASSWORD, make_user

pytestmark = pytest.mark.django_db(transaction=True)


# Chromium reports India by its former name, which is an alias of the same zone.
@pytest.mark.browser_context_args(timezone_id="Asia/Kolkata", viewport=PHONE)
def test_the_first_administrator_sets_up_and_signs_in_on_a_phone(visit, settings):
    page = visit(setup_link().removeprefix(settings.BASE_URL))
    assert_accessible(page)
    assert_fits_width(page)
    type_into(page.get_by_label("Email"), "ana@example.com")
    type_into(page.get_by_label("Password", exact=True), PASSWORD)
    type_into(page.get_by_label("Password again"), PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Get your first alert").click()
    page.wait_for_url("**/workflows/")
    assert User.objects.get().timezone in ("Asia/Kolkata", "Asia/Calcutta")

    page.context.clear_cookies()
    visit("/profile/")
    type_into(page.get_by_label("Email"), "ana@example.com")
    type_into(page.get_by_label("Password"), PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("heading", name="Your quiet hours")).to_be_visible()
    assert_accessible(page)
    assert_fits_width(page)


def test_an_administrator_invites_someone_with_chosen_permissions_and_signs_out(visit):
    page = visit("/admin/accounts/user/add/", make_user(role="admin"))
    type_into(page.locator("[name=email]"), "bo@example.com")
    expect(page.get_by_label("Acknowledge Alerts")).to_be_hidden()
    page.locator("[name=one_by_one]").check()
    page.get_by_label("Acknowledge Alerts").check()
    page.get_by_label("View Notification Logs").uncheck()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#secret")).to_contain_text("/password/")
    assert User.objects.get(role="viewer").custom_permissions == ["view_notifications", "acknowledge_alerts"]

    page.locator("#nav-sidebar").get_by_text("ana@example.com").first.click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_the_api_pages_need_nothing_from_elsewhere(visit, page, live_server):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    visit("/api/v1/docs")
    expect(page.get_by_text("/api/v1/runs").first).to_be_visible()
    assert [url for url in fetched if not url.startswith((live_server.url, "data:"))] == []
