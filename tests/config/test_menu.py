import re

import pytest
from django.urls import reverse
from django.utils.html import strip_tags
from playwright.sync_api import expect

from alerts.facts.catalog.models import Asset
from config.menu import MENU
from tests.support.browser import PHONE, assert_fits_width
from tests.support.factories import make_user, report, run

pytestmark = [pytest.mark.django_db, pytest.mark.one_database]


def entries(answer):
    return answer.context["sidebar_navigation"][0]["items"]


def marked(answer):
    return [
        (e["title"], t["title"]) for e in entries(answer) if e["active"] for t in e["tabs"] if t["active"]
    ]


@pytest.mark.parametrize("role", ["admin", "viewer"])
def test_every_tab_that_is_offered_opens_and_is_marked(client, role):
    client.force_login(make_user(role=role))
    menu = entries(client.get("/workflows/"))
    assert len(menu) <= 10
    for entry in menu:
        assert entry["link"] == entry["tabs"][0]["link"]
        for tab in entry["tabs"]:
            answer = client.get(tab["link"])
            assert marked(answer) == [(entry["title"], tab["title"])]
            assert f'<a href="{tab["link"]}" aria-current="page">' in answer.text


def test_a_tab_is_left_out_only_if_it_is_refused(client):
    client.force_login(make_user(role="viewer"))
    offered = {tab["link"] for entry in entries(client.get("/workflows/")) for tab in entry["tabs"]}
    others = {reverse(tab.url_name) for entry in MENU for tab in entry.tabs} - offered
    assert {client.get(link).status_code for link in others} == {403}


def test_other_pages_keep_their_entry_and_tab_marked(client):
    report(run())
    client.force_login(make_user(role="admin"))
    for path, expected in {
        f"/workflows/{Asset.objects.get().pk}/": [("Workflows", "Workflows")],
        "/incidents/999/": [("Alerts", "Alerts")],
        "/rules/new/": [("Notifications", "Rules")],
        "/admin/django_celery_beat/crontabschedule/": [("Settings", "Periodic tasks")],
        "/profile/quiet-hours/": [("Settings", "Profile")],
        "/search/": [],
    }.items():
        assert marked(client.get(path)) == expected


def test_an_admin_page_is_not_headed_by_its_django_app(client):
    client.force_login(make_user(role="admin"))
    heading = re.search(r"<h1.*?</h1>", client.get("/admin/accounts/user/").text, re.DOTALL)[0]
    assert strip_tags(heading).strip() == "Users"


def test_the_admins_index_has_the_search_box(client):
    client.force_login(make_user(role="admin"))
    assert 'id="search-opener"' in client.get("/admin/").text


def test_the_menu_fits_a_laptop_and_a_phone_shows_the_marked_tab(visit, page):
    page.set_viewport_size({"width": 1280, "height": 600})
    visit("/system/", make_user(role="admin"))
    expect(page.locator("#nav-sidebar-apps a").last).to_be_in_viewport(ratio=1)
    page.set_viewport_size(PHONE)
    expect(page.locator("#page-tabs").get_by_role("link", name="System")).to_be_in_viewport(ratio=0.95)
    assert_fits_width(page)
