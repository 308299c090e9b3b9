import pytest

from alerts.accounts.models import AuditEntry
from alerts.intake.sources.models import Source
from alerts.intake.sources.registry import tools
from tests.support.dagster import found
from tests.support.factories import make_user
from tests.support.sources import make_source

pytestmark = pytest.mark.django_db
LIST = "/admin/sources/source/"
TOKEN = "user:a-secret-token"


@pytest.fixture
def admin(client):
    client.force_login(make_user(role="admin"))
    return client


def test_every_tool_is_offered_and_has_a_form(admin):
    choices = admin.get(f"{LIST}add/").text
    for key, tool in tools().items():
        assert f"?type={key}" in choices
        assert f"How to set up {tool.label}" in admin.get(f"{LIST}add/?type={key}").text


def test_a_source_is_added_tested_and_changed_without_showing_its_secret(admin, http_receiver):
    fields = {"name": "prod", "active": "on", "every_minutes": 1, "url": http_receiver.url()}
    page = admin.post(f"{LIST}add/?type=dagster", fields | {"token": TOKEN}, follow=True).text
    source = Source.objects.get()
    assert "Test connection" in page
    assert TOKEN not in page + source.sealed_settings

    http_receiver.answer("/graphql", body=found("Runs", count=1200))
    assert "Connected. Dagster shows 1,200 runs." in admin.post(f"{LIST}{source.pk}/test/", follow=True).text
    http_receiver.answer("/graphql", status=401, body="<b>no</b>")
    refused = admin.post(f"{LIST}{source.pk}/test/", follow=True).text
    assert "The test failed. Dagster answered 401 Unauthorized: &lt;b&gt;no" in refused

    admin.post(f"{LIST}{source.pk}/change/", fields | {"name": "renamed", "every_minutes": 7})
    source.refresh_from_db()
    assert (source.name, source.every_minutes, source.settings.token) == ("prod", 7, TOKEN)
    trail = AuditEntry.objects.filter(content_type__model="source", actor_email="ana@example.com").order_by(
        "id"
    )
    added, changed = (entry.changes for entry in trail)
    assert (added["token"], changed) == (["(hidden)"] * 2, {"every_minutes": ["1", "7"]})
    assert "Not polled yet" in admin.get(LIST).text


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("https://other.example.com", "Enter this again, since the host has changed"),
        ("https://me:secret@dagster.example.com", "without a login"),
    ],
)
def test_a_secret_can_neither_be_sent_elsewhere_nor_hide_in_the_url(admin, url, words):
    source = make_source("dagster", url="https://dagster.example.com", token=TOKEN)
    assert words in admin.post(f"{LIST}{source.pk}/change/", {"every_minutes": 1, "url": url}).text


def test_sources_are_for_administrators(client, http_receiver):
    source = make_source("dagster", url=http_receiver.url())
    client.force_login(make_user(role="operator"))
    assert client.get(LIST).status_code == 403
    assert client.post(f"{LIST}{source.pk}/test/").status_code == 403
    assert http_receiver.requests == []
