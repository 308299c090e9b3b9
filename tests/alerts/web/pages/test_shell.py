from datetime import UTC, datetime, timedelta

import pytest
from django.contrib.sessions.models import Session
from django.template import Context, Template
from django.template.loader import render_to_string
from django.test import Client
from django.utils import timezone
from django.utils.html import strip_tags
from playwright.sync_api import expect

from alerts.accounts.roles import Permission
from alerts.web.pages.tags import duration
from alerts.web.workflows.views.listing import workflow_list
from tests.support.browser import PHONE, assert_accessible, assert_fits_width, type_into
from tests.support.factories import PASSWORD, make_user, report, run

pytestmark = pytest.mark.django_db


def test_a_visitor_is_led_from_the_start_page_to_sign_in(client):
    assert client.get("/").url.endswith("?next=/")


def test_a_view_states_its_permission_and_the_refusal_names_it(client):
    assert workflow_list.required_permission is Permission.READ
    client.force_login(make_user(role="reporter"))
    answer = client.get("/workflows/")
    assert answer.status_code == 403
    assert "This needs the permission Read" in answer.text
    assert 'href="/workflows/"' not in answer.text


@pytest.mark.parametrize("signed_in", [True, False])
def test_an_unknown_address_gets_a_page_that_says_so(client, signed_in):
    if signed_in:
        client.force_login(make_user())
    answer = client.get("/nowhere/")
    assert answer.status_code == 404
    assert "Page not found" in answer.text


def test_a_form_without_its_token_is_explained():
    answer = Client(enforce_csrf_checks=True).post("/workflows/")
    assert answer.status_code == 403
    assert "This form has expired" in answer.text


def test_the_500_page_needs_no_database(django_assert_num_queries):
    with django_assert_num_queries(0):
        assert "Something went wrong" in render_to_string("500.html")


def test_times_are_shown_in_the_zone_of_the_user_and_of_nobody_after(client):
    report(run(ended_at="2024-07-01T22:30:00Z"))
    client.force_login(make_user(timezone="Europe/Rome"))
    assert "2024-07-02 00:30:00 CEST" in client.get("/workflows/").text
    assert timezone.get_current_timezone_name() == "UTC"


def test_a_time_of_another_year_names_it():
    shown = Template("{% load pages %}{% local_time at %}").render(
        Context({"at": datetime(2020, 3, 4, 5, 6, tzinfo=UTC)})
    )
    assert ">4 Mar 2020, 05:06:00<" in shown


def test_an_expired_sign_in_during_an_htmx_request_leads_to_sign_in_and_back(visit, live_server):
    page = visit("/workflows/?q=orders", make_user())
    Session.objects.all().delete()
    page.evaluate("void htmx.ajax('GET', '/workflows/?q=other', 'main')")
    type_into(page.locator("[name=username]"), "ana@example.com")
    type_into(page.locator("[name=password]"), PASSWORD)
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{live_server.url}/workflows/?q=orders")


def test_the_menu_opens_on_a_phone(visit, page):
    page.set_viewport_size(PHONE)
    visit("/", make_user())
    entry = page.locator("#nav-sidebar").get_by_role("link", name="Workflows")
    expect(entry).to_be_hidden()
    assert_fits_width(page)
    page.get_by_role("button", name="Menu").click()
    expect(entry).to_be_visible()
    assert_accessible(page)


@pytest.mark.parametrize(("name", "shown"), [("Ana Lima", "Ana Lima"), ("", "ana")])
def test_the_sidebar_shows_a_name_and_the_address_once(client, name, shown):
    client.force_login(make_user(name=name))
    words = " ".join(strip_tags(client.get("/system/").text).split())
    assert f" {shown} ana@example.com " in words
    assert words.count("ana@example.com") == 1


def test_the_user_menu_opens_by_keyboard(visit):
    page = visit("/", make_user())
    page.get_by_role("button", name="ana@example.com").press("Enter")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0, "0s"), (0.25, "250ms"), (9.999, "10s"), (59.7, "1m"), (3_601, "1h"), (93_784, "1d 2h")],
)
def test_durations_are_given_to_two_units(seconds, words):
    assert duration(timedelta(seconds=seconds)) == words
