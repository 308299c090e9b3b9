"""The admin's pages look and read like ours. The tests find them by themselves."""

import re
from datetime import UTC, datetime

import pytest
from django.apps import apps
from django.contrib import admin
from django.db.models import Model
from django.utils import timezone
from django.utils.html import strip_tags
from playwright.sync_api import expect

from alerts.accounts.audit.coverage import AUDITED
from alerts.accounts.models import AuditEntry, Token, User
from alerts.accounts.people.models import Team
from alerts.facts.catalog.models import Asset
from channels.models import Channel
from deliveries.admin.times import in_readers_zone
from tests.support.browser import assert_accessible, type_into
from tests.support.configuration import tocsin  # noqa: F401
from tests.support.factories import make_channel, make_user
from tests.support.odd_input.pages import addresses
from tests.support.odd_input.scene import build_scene

pytestmark = pytest.mark.one_database
INTERNALS = re.compile(
    r"\S* object \(\w+\)|\S+ relationship|\d [ap]\.m\.|\d:\d\d\S* UTC|\d\+00:00|[Cc]elery.[Bb]eat\b"
    r"|\(&#x27;\w+&#x27;, "  # a tuple
)


@pytest.fixture
def scene(tocsin, http_receiver, smtp_receiver):  # noqa: F811
    scene = build_scene(tocsin, http_receiver, smtp_receiver)
    User.objects.update(timezone="Asia/Tokyo")
    return scene


def is_page(answer):
    return answer.status_code == 200 and not answer.streaming


def text_of(answer):
    return strip_tags(re.sub(r"(?s)<(script|style|pre)\b.*?</\1>", "", answer.text))


def test_no_admin_page_shows_internals_or_a_time_in_another_zone(scene):
    entries = {entry.content_type_id: entry.pk for entry in AuditEntry.objects.all()}
    paths = [path for path in addresses() if path.startswith("/admin/")]
    paths += [f"/admin/accounts/auditentry/{pk}/change/" for pk in entries.values()]
    assert "/admin/rules/team/1/delete/" in {re.sub(r"\d+", "1", path) for path in paths}
    answers = {path: scene.browser.get(path) for path in paths}
    found = {path: INTERNALS.findall(text_of(a)) for path, a in answers.items() if is_page(a)}
    assert {path: words for path, words in found.items() if words} == {}


def test_a_viewer_reads_lists_as_words(client, db):
    client.force_login(make_user(role="viewer"))
    team = Team.objects.create(name="Finance", aliases=["@fin", "money"])
    channel = make_channel("room", "slack", url="https://example.com/in")
    Channel.objects.update(mention=["owners", "assignee"])
    assert "@fin, money" in text_of(client.get(f"/admin/rules/team/{team.pk}/change/"))
    assert "Owners, Assignee" in text_of(client.get(f"/admin/channels/channel/{channel.pk}/change/"))


def test_whatever_the_trail_or_the_admin_lists_has_a_name():
    admin.autodiscover()
    listed = [*map(apps.get_model, AUDITED), *admin.site._registry]
    assert [model for model in listed if model.__str__ is Model.__str__] == []


def test_the_trail_gives_values_as_the_forms_do(client, db):
    client.force_login(make_user(role="admin", timezone="Asia/Tokyo"))
    team, token = Team.objects.create(name="Finance"), Token.objects.create(name="ci", role="reporter")
    team.channel, team.aliases = make_channel("room", "email"), ["@fin", "money"]
    token.expires_at = datetime(2199, 3, 1, 20, tzinfo=UTC)
    team.channel.active, team.channel.pace = False, "immediate"
    for row in (team, token, team.channel):
        row.save()
    text = text_of(client.get("/admin/accounts/auditentry/"))
    assert "aliases: @fin, money; channel: room" in text
    assert "expires at: 2 Mar 2199, 05:00:00" in text
    assert "active: Yes → No; pace: With each check → Immediately" in text


@pytest.mark.time_machine("2027-01-04T12:00Z")
@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("until Mon 04 Jan 20:00 UTC: moving", "until Tue 05 Jan 05:00 Asia/Tokyo: moving"),
        ("until Mon 05 Jul 07:00 Europe/Rome.", "until Mon 05 Jul 14:00 Asia/Tokyo."),
        ("at Thu 31 Dec 23:59:30 UTC", "at Fri 01 Jan 08:59:30 Asia/Tokyo"),
        ("at Mon 04 Jan 20:00 No/Where", "at Mon 04 Jan 20:00 No/Where"),
    ],
)
def test_a_time_in_a_stored_reason_is_shown_in_the_readers_zone(stored, shown):
    with timezone.override("Asia/Tokyo"):
        assert in_readers_zone(stored) == shown


def test_an_admin_form_says_what_is_unsaved_reverts_and_asks_before_it_is_left(visit):
    channel = make_channel("room", "email")
    page = visit(f"/admin/channels/channel/{channel.pk}/change/", make_user(role="admin"))
    save, unsaved = page.get_by_role("button", name="Save"), page.get_by_text("Unsaved changes")
    name, asked = page.locator("[name=name]"), []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    expect(save).to_be_disabled()
    type_into(name, "hall", over="room")
    expect(unsaved).to_be_visible()
    page.get_by_role("link", name="Cancel").click(no_wait_after=True)
    page.get_by_role("button", name="Revert").click()
    expect(name).to_have_value("room")
    expect(unsaved).to_be_hidden()

    type_into(name, "", over="room")
    save.click()
    expect(page.get_by_text("This field is required")).to_be_visible()
    expect(unsaved).to_be_visible()
    type_into(name, "hall")
    name.press("Enter")
    expect(page.get_by_text("was changed successfully")).to_be_visible()
    assert (Channel.objects.get().name, asked) == ("hall", ["beforeunload"])


def test_every_page_with_a_save_button_offers_revert(scene):
    pages = {path: scene.browser.get(path, follow=False) for path in addresses()}
    texts = {path: page.text for path, page in pages.items() if is_page(page)}
    saving = {path: text for path, text in texts.items() if re.search(r">\s*Save\s*</button>", text)}
    assert len(saving) > 20
    assert [path for path, text in saving.items() if ">Revert</button>" not in text] == []


def test_a_list_a_form_a_record_and_a_confirmation_are_accessible(visit, scene):
    team, entry = Team.objects.get(), AuditEntry.objects.latest("id")
    page = visit("/admin/accounts/auditentry/", User.objects.get())
    assert_accessible(page)
    for path in (
        f"accounts/auditentry/{entry.pk}/change",
        "channels/channel",
        f"catalog/asset/{Asset.objects.first().pk}/change",
        f"rules/team/{team.pk}/delete",
    ):
        assert_accessible(visit(f"/admin/{path}/"))
