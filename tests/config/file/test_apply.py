from datetime import UTC, datetime, time

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from alerts.accounts.models import User
from alerts.accounts.roles import Permission
from alerts.incidents.alerts.models import Mute
from channels.models import Channel
from deliveries.models import ChannelHealth, QuietHours
from tests.support.configuration import EVERYTHING, SECRETS
from tests.support.factories import make_user


def test_a_file_sets_up_the_installation(tocsin):
    tocsin.apply(EVERYTHING)

    ana, bo = User.objects.get(email="ana@example.com"), User.objects.get(email="bo@example.com")
    assert (ana.name, ana.role, ana.timezone) == ("Ana", "operator", "Europe/Rome")
    assert not ana.has_usable_password()
    assert bo.permissions == {Permission.READ, Permission.ACKNOWLEDGE_ALERTS}
    weekend = bo.quiet_hours.get()
    assert (weekend.days, weekend.start, weekend.end_day, weekend.allow_critical) == (
        ["fri"],
        time(18),
        "mon",
        True,
    )
    assert QuietHours.objects.get(everyone=True).name == "backups"

    channels = Channel.objects.in_bulk(field_name="name")
    assert channels["data-room"].settings.url == SECRETS["SLACK_URL"]
    assert channels["data-room"].quiet_hours.get().name == "nights"
    assert channels["tickets"].settings.headers == {"Authorization": SECRETS["TICKETS"]}
    assert channels["tickets"].send_recovery
    assert [channels[name].pace for name in ("mail", "tickets", "pager")] == [
        "check",
        "immediate",
        "immediate",
    ]
    assert not channels["old-room"].active

    vacuum = Mute.objects.get(name="vacuum")
    assert vacuum.start == datetime(2026, 12, 31, 23, tzinfo=UTC)
    assert vacuum.in_force_until(datetime(2027, 1, 3, 1, tzinfo=UTC)) == datetime(2027, 1, 3, 4, tzinfo=UTC)


@pytest.mark.parametrize("options", [(), ("--prune",)])
def test_a_second_run_writes_nothing(tocsin, options):
    tocsin.apply(EVERYTHING)
    with CaptureQueriesContext(connection) as queries:
        assert tocsin.apply(EVERYTHING, *options) == "No changes.\n"
    assert [query["sql"] for query in queries if query["sql"].startswith(("INSERT", "UPDATE"))] == []


def test_a_dry_run_prints_the_same_changes_and_makes_none(tocsin):
    before = tocsin.export()
    *planned, summary = tocsin.apply(EVERYTHING, "--dry-run").splitlines()

    assert summary.startswith("Dry run: ")
    assert tocsin.export() == before
    assert tocsin.apply(EVERYTHING).splitlines()[:-1] == planned


def test_changes_are_printed_without_secrets(tocsin, monkeypatch):
    created = tocsin.apply(EVERYTHING)
    monkeypatch.setenv("SLACK_URL", "https://hooks.example.com/services/another-secret")

    assert tocsin.apply(
        EVERYTHING.replace(", active: false", "").replace("role: operator", "role: admin")
    ) == (
        "~ channel data-room\n    url: a new value\n"
        "~ channel old-room\n    active: false -> true\n"
        "~ user ana@example.com\n    role: operator -> admin\n"
        "3 changed.\n"
    )
    signing_secret = Channel.objects.get(name="tickets").settings.secret
    assert not any(secret in created for secret in [*SECRETS.values(), signing_secret])


def test_a_new_url_mends_a_dead_channel_and_the_same_url_does_not(tocsin):
    file = "channels: [{name: room, type: slack, url: 'https://hooks.example.com/%s'}]"
    tocsin.apply(file % "old")
    ChannelHealth.objects.create(channel=Channel.objects.get(), dead=True, failing_since=datetime.now(UTC))

    tocsin.apply(file % "old")
    assert ChannelHealth.objects.get().dead
    tocsin.apply(file % "new")
    assert not ChannelHealth.objects.get().dead


def test_what_people_set_for_themselves_stays_unless_the_file_says_otherwise(tocsin):
    ana = make_user(name="Ana", timezone="Asia/Tokyo")
    ana.quiet_hours.create(name="own", start=time(22), end=time(7))

    assert tocsin.apply("users: [{email: Ana@Example.com, role: operator}]") == "No changes.\n"
    tocsin.apply("users: [{email: ana@example.com, timezone: UTC, quiet_hours: []}]")
    password = ana.password
    ana.refresh_from_db()
    assert (ana.name, ana.timezone, ana.password, ana.quiet_hours.count()) == ("Ana", "UTC", password, 0)


def test_a_mute_without_a_start_keeps_the_first_one_even_when_it_is_over(tocsin):
    file = """
        mutes:
          - {name: coming, assets: "*", end: 2199-01-01T00:00Z, reason: Move}
          - {name: over, assets: "*", end: 2020-01-01T00:00Z, reason: Move}
    """
    assert tocsin.apply(file).endswith("2 created.\n")
    assert tocsin.apply(file) == "No changes.\n"


def test_prune_touches_only_the_sections_in_the_file(tocsin):
    tocsin.apply(EVERYTHING)

    assert tocsin.apply("mutes: []") == "No changes.\n"
    assert (
        tocsin.apply("mutes: []\nchannels:\n", "--prune") == "- mute migration\n- mute vacuum\n2 deleted.\n"
    )
    assert Channel.objects.filter(name="mail").exists()


def test_prune_refuses_to_delete_what_the_file_still_uses(tocsin):
    tocsin.apply("channels: [{name: room, type: slack, url: '${SLACK_URL}'}]")
    assert tocsin.refusal("channels: []\nworkflows: [{name: load, alerts: [room]}]", "--prune") == [
        'line 2: "room" is not listed under channels, so --prune would delete it.'
    ]


def test_prune_leaves_the_built_in_channel(tocsin):
    Channel.installation_mail()
    assert tocsin.apply("channels: []", "--prune") == "No changes.\n"


def test_prune_keeps_the_last_administrator_who_can_sign_in(tocsin):
    for name, role in (("ana", "admin"), ("bo", "admin"), ("cy", "viewer")):
        make_user(f"{name}@example.com", role)

    told = tocsin.apply("users: [{email: new@example.com, role: admin}]", "--prune")

    assert "Kept bo@example.com, the last administrator who can sign in." in told
    assert [user.email for user in User.objects.all()] == ["bo@example.com", "new@example.com"]


def test_prune_keeps_a_last_administrator_who_has_not_signed_in_yet(tocsin):
    tocsin.apply("users: [{email: new@example.com, role: admin}]")
    assert (
        tocsin.apply("users: []", "--prune") == "Kept new@example.com, the last administrator.\nNo changes.\n"
    )


@pytest.mark.parametrize("keys", ["", ", role: operator", ", role: admin, active: false"])
def test_the_last_administrator_cannot_be_demoted(tocsin, keys):
    make_user(role="admin")
    [fault] = tocsin.refusal(f"users: [{{email: ana@example.com{keys}}}]")
    assert "last administrator" in fault
    assert User.objects.get().is_superuser


@pytest.mark.parametrize("day", ["21/07/2199", "07/21/2199", "21.07.2199"])
def test_a_date_that_can_mean_only_one_day_is_read(tocsin, day):
    tocsin.apply(f"mutes: [{{name: m, tags: t, reason: r, end: {day} 06:00 UTC}}]")
    assert Mute.objects.get().end == datetime(2199, 7, 21, 6, tzinfo=UTC)
