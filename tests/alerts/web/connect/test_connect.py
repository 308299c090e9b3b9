import os
import re
import subprocess
import zipfile

import pytest
from django.test import Client
from playwright.sync_api import expect

from alerts.accounts.models import Token
from alerts.intake.sources.registry import tools
from alerts.web.connect.guides import GUIDES
from tests.support.browser import PHONE, assert_accessible, assert_fits_width
from tests.support.dagster import Dagster
from tests.support.factories import make_user, report, run
from tests.support.programs import find_program
from tests.support.rules import result
from tests.support.sources import make_source, poll_now

pytestmark = pytest.mark.django_db


@pytest.fixture
def admin(client):
    client.force_login(make_user(role="admin"))
    return client


def watching(client, page):
    return lambda: client.get(f"/connect/{page.context['key']}/arrivals/", {"watch": page.context["watch"]})


def test_every_tool_has_a_page_and_opening_one_makes_no_token(admin):
    choices = admin.get("/connect/").text
    assert GUIDES.keys().isdisjoint(tools())
    for key in [*GUIDES, *tools()]:
        assert f'href="/connect/{key}/"' in choices
        assert admin.get(f"/connect/{key}/").status_code == 200
    assert admin.get("/connect/other/").status_code == admin.get("/connect/dbt/arrivals/").status_code == 404
    assert not Token.objects.exists()


def test_only_the_new_tokens_own_use_ends_the_wait(admin, clock):
    page = admin.post("/connect/http/")
    tool = Client(headers={"Authorization": "Bearer " + re.search(r"tocsin_[\w-]{40,}", page.text)[0]})
    look = watching(admin, page)
    assert Token.objects.get().role == "reporter"

    other_page = admin.post("/connect/http/").text  # in the same minute
    other = Client(headers={"Authorization": "Bearer " + re.search(r"tocsin_[\w-]{40,}", other_page)[0]})
    other.post("/api/v1/runs", run("someone_elses"), content_type="application/json")
    assert "Waiting for the first report" in look().text
    assert tool.post("/api/v1/runs", {}, content_type="application/json").status_code == 422
    other.post("/api/v1/runs", run("someone_elses"), content_type="application/json")
    other.post("/api/v1/events", result(), content_type="application/json")
    assert "nothing new is stored" in look().text
    tool.post("/api/v1/runs", run("mine"), content_type="application/json")
    assert [arrival.asset.name for arrival in look().context["arrivals"]] == ["mine"]


def test_dbt_cloud_is_known_by_its_source(admin):
    look = watching(admin, admin.get("/connect/dbt-cloud/"))
    report(run("someone_elses"), run("nightly", source="dbt-cloud/Shop/Production"))
    assert [arrival.asset.name for arrival in look().context["arrivals"]] == ["nightly"]


def test_a_polled_tool_shows_its_error_and_then_its_runs(admin):
    look = watching(admin, admin.get("/connect/dagster/"))
    with Dagster() as dagster:
        make_source("dagster", url=dagster.url())
        dagster.answer("*", status=401)
        poll_now()
        assert "401 Unauthorized" in look().text
        dagster.mend()
        dagster.run("1", "SUCCESS")
        poll_now()
    assert "prod is connected" in look().text
    assert "load (prod)" in look().text


def test_only_administrators_get_tokens(client):
    client.force_login(make_user(role="operator"))
    assert client.post("/connect/http/").status_code == 403
    assert not Token.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_the_pasted_command_works_and_its_run_appears_by_itself(visit, live_server, settings):
    find_program("curl")
    settings.BASE_URL = live_server.url
    page = visit("/connect/", make_user(role="admin"))
    assert_accessible(page)
    page.get_by_role("link", name="HTTP API").click()
    page.get_by_role("button", name="Fill in a new token").click()
    expect(page.get_by_text("Waiting for the first report")).to_be_visible()

    subprocess.run(
        page.locator("#settings").inner_text(), shell=True, check=True, env={"PATH": os.environ["PATH"]}
    )

    expect(page.get_by_role("link", name="hello_tocsin")).to_be_visible()
    page.set_viewport_size(PHONE)
    assert_fits_width(page)
    assert_accessible(page)


@pytest.mark.django_db(transaction=True)
def test_the_client_is_downloaded_from_the_page(visit, live_server, settings, tmp_path):
    find_program("curl")
    settings.BASE_URL = live_server.url
    page = visit("/connect/dbt/", make_user(role="admin"))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the wheel").click()
    assert "tocsin/__init__.py" in zipfile.ZipFile(download.value.path()).namelist()
    script = f"{page.locator('#client-file').inner_text()} && ./tocsin --help"
    output = subprocess.check_output(script, shell=True, cwd=tmp_path, env={"PATH": os.environ["PATH"]})
    assert b"report_dbt" in output
    page.set_viewport_size(PHONE)
    assert_fits_width(page)
    assert_accessible(page)
