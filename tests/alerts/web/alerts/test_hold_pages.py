"""The pages for mutes and quiet hours."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from alerts.facts.catalog.subjects import Subject
from alerts.incidents.alerts.models import Mute
from alerts.incidents.alerts.mutes import mute_outlook
from config.file.applying import apply
from deliveries.models import QuietHours
from tests.support.alerts import raise_alert
from tests.support.factories import check, deliver, make_channel, make_user, report, run, subscribe

pytestmark = pytest.mark.usefixtures("operator", "clock")  # Monday, 13:00 on the operator's clock

MUTE = {
    "name": "move",
    "reason": "Warehouse move",
    "assets": "load*",
    "start": "2027-01-04T13:00",
    "end": "2027-01-04T17:00",
    "timezone": "Europe/Rome",
}
LUNCH = {"name": "lunch", "start": "12:30", "end": "14:00", "timezone": "Europe/Rome", "days": ["fri", "mon"]}


@pytest.fixture
def hook(http_receiver):
    channel = make_channel("hook", url=http_receiver.url("/in"))
    subscribe("load", channel)
    return channel


def test_ending_a_mute_early_sends_what_it_held(client, hook, http_receiver):
    assert "In force now; ends today at 17:00" in client.post("/mutes/new/", MUTE, follow=True).text
    report(run("load"))
    check()
    assert http_receiver.requests_to("/in") == []

    assert "Ended today at 13:00" in client.post(f"/mutes/{Mute.objects.get().pk}/end/", follow=True).text
    deliver()
    assert len(http_receiver.requests_to("/in")) == 1


def test_a_mute_that_is_called_off_never_starts(client):
    client.post("/mutes/new/", MUTE | {"start": "2027-01-04T15:00"})
    client.post(f"/mutes/{Mute.objects.get().pk}/end/")
    mute = Mute.objects.get()
    mute.full_clean()
    assert mute.in_force_until(datetime(2027, 1, 4, 15, tzinfo=UTC)) is None


def test_mute_this_proposes_exactly_that_asset_under_a_free_name(client):
    alert = raise_alert("a", workflow="load[*]")
    client.post("/mutes/new/", MUTE | {"name": "load[*]"})

    proposed = client.get("/mutes/new/", {"alert": alert.pk}).context["form"].initial

    assert proposed["name"] == "load[*] (2)"
    assert [
        Mute(assets=proposed["assets"]).covers(Subject(1, "pipeline", name, *[frozenset()] * 4))
        for name in ("load[*]", "load*")
    ] == [
        True,
        False,
    ]


def test_a_mute_repeats_only_while_that_is_ticked(client):
    weekly = MUTE | {
        "repeat_days": ["sun"],
        "repeat_start": "01:00",
        "repeat_end": "05:00",
        "tags": "a, b\r\nc",
    }
    client.post("/mutes/new/", weekly | {"repeats": "on"})
    mute = Mute.objects.get()
    assert (mute.repeat_days, mute.repeat_start, mute.tags) == (["sun"], time(1), ["a", "b", "c"])

    client.post(f"/mutes/{mute.pk}/", weekly)
    assert Mute.objects.get().window is None


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"assets": " \n"}, "assets"),
        ({"start": "2027-01-04T18:00"}, "end"),
        ({"start": "2027-01-01T00:00", "end": "2027-01-02T00:00"}, "end"),
        ({"end": "9999-12-31T23:59"}, "end"),
        ({"end": ""}, "end"),
        ({"repeats": "on"}, "repeat_start"),
        ({"repeats": "on", "repeat_start": "01:00"}, "repeat_end"),
    ],
)
def test_a_fault_stands_beside_its_field_and_keeps_what_was_typed(client, typed, field):
    page = client.post("/mutes/new/", MUTE | typed)
    assert list(page.context["form"].errors) == [field]
    assert f'id="id_{field}_error"' in page.text
    assert 'value="Warehouse move"' in page.text
    assert not Mute.objects.exists()


@pytest.mark.parametrize(
    ("days_to_start", "days_to_end", "weekly", "expected"),
    [
        (1, 30, False, "Starts tomorrow at 12:00 and ends on 3 Feb 2027 at 12:00"),
        (-1, 30, True, "Starts on Sunday at 01:00 and ends on Sunday at 05:00"),
        (-1, 2, True, "Its window does not come again before its end"),
        (-3, -1, True, "Ended yesterday at 12:00"),
    ],
)
def test_a_mutes_next_start_and_end_in_words(days_to_start, days_to_end, weekly, expected):
    now = datetime(2027, 1, 4, 12, tzinfo=UTC)
    window = {"repeat_days": ["sun"], "repeat_start": time(1), "repeat_end": time(5)} if weekly else {}
    mute = Mute(start=now + timedelta(days_to_start), end=now + timedelta(days_to_end), **window)
    assert mute_outlook(mute, now, ZoneInfo("UTC")) == expected


def test_quiet_hours_hold_until_they_are_deleted(client, hook, http_receiver):
    client.force_login(make_user("root@example.com", "admin"))
    page = client.post("/quiet-hours/new/", LUNCH | {"channels": hook.pk}, follow=True).text
    assert "Monday and Friday, 12:30 to 14:00 (Europe/Rome)" in page
    assert "In force now; ends today at 14:00 (Europe/Rome)" in page
    report(run("load"))
    check()
    assert http_receiver.requests_to("/in") == []

    client.post(f"/quiet-hours/{QuietHours.objects.get().pk}/delete/")
    deliver()
    assert len(http_receiver.requests_to("/in")) == 1


def test_changing_them_takes_the_permission(client):
    client.post("/mutes/new/", MUTE)
    mute, hours = Mute.objects.get(), QuietHours.objects.create(name="q", start=time(1), end=time(2))
    for path in ("new", hours.pk, f"{hours.pk}/delete"):
        assert client.post(f"/quiet-hours/{path}/", LUNCH).status_code == 403

    client.force_login(make_user("bo@example.com", "viewer"))
    assert [client.get(path).status_code for path in ("/mutes/", "/quiet-hours/")] == [200, 200]
    for path in ("new", mute.pk, f"{mute.pk}/end", f"{mute.pk}/delete"):
        assert client.post(f"/mutes/{path}/", MUTE).status_code == 403


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("load, export", ["load", "export"]),
        ("load,\r\nex[p,q]ort,load", ["load", "ex[p,q]ort"]),
        ("Sales, EMEA\r\nload", ["Sales, EMEA", "load"]),
    ],
)
def test_commas_separate_a_mutes_assets_unless_they_are_in_a_name(client, typed, stored):
    report(run("load"), run("export"), run("Sales, EMEA"))
    page = client.post("/mutes/new/", MUTE | {"assets": typed}, follow=True).text
    assert Mute.objects.get().assets == stored
    assert "No asset has" not in page


def test_a_mute_says_which_of_its_entries_cover_nothing(client):
    page = client.post("/mutes/new/", MUTE | {"tags": "gold"}, follow=True).text
    assert ("Covers nothing" in page, "In force" in page) == (True, False)
    report(run("load"))
    page = client.get("/mutes/").text
    assert ("Covers nothing" in page, "In force" in page) == (False, True)
    assert "No asset has the tag &quot;gold&quot;." in page


def test_quiet_hours_that_no_active_channel_uses_are_not_in_force(client, hook):
    client.force_login(make_user("root@example.com", "admin"))
    hours = QuietHours.objects.create(name="always", start=time(0), end=time(0))
    hours.channels.add(hook)
    assert "In force" in client.get("/quiet-hours/").text
    hook.active = False
    hook.save()
    page = client.get("/quiet-hours/").text
    assert ("Covers nothing" in page, "In force" in page) == (True, False)


def test_apply_names_the_mutes_and_windows_that_cover_nothing():
    content = b"""
quiet_hours: [{name: nights, start: "22:00", end: "07:00"}]
mutes:
  - {name: typo, reason: Move, assets: [lod], end: "2028-01-01T00:00Z"}
  - {name: fine, reason: Move, assets: [load], end: "2028-01-01T00:00Z"}
workflows: [{name: load}]
"""
    assert apply(content, {}).notes == [
        'The quiet hours "nights" hold nothing: no active channel or person uses them.',
        'The mute "typo": No asset has the name "lod", so it mutes nothing yet.',
    ]


@pytest.mark.parametrize(
    ("days_to_start", "weekly", "outcome"),
    [
        (1, False, "was called off before it began."),
        (-1, False, "has ended. What it held, and is still open, is being sent."),
        (-1, True, "has ended."),
    ],
)
def test_only_a_mute_in_force_is_said_to_let_anything_go(client, days_to_start, weekly, outcome):
    now = datetime.now(UTC)
    times = {"start": now + timedelta(days_to_start), "end": now + timedelta(9)}
    if weekly:
        times |= {
            "repeat_start": (now + timedelta(hours=2)).time(),
            "repeat_end": (now + timedelta(hours=3)).time(),
        }
    mute = Mute.objects.create(name="Move", reason="Move", assets=["*"], **times)
    [said] = client.post(f"/mutes/{mute.pk}/end/", follow=True).context["messages"]
    assert str(said) == f"The mute “Move” {outcome}"
