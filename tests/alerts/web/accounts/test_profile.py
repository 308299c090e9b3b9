from datetime import time
from importlib import import_module

import pytest
import time_machine
from django.apps import apps

from alerts.accounts.models import User
from alerts.accounts.own_quiet_hours import own_windows
from deliveries.models import QuietHours
from tests.support.factories import PASSWORD, check, deliver, make_channel, make_user, report, run, subscribe

pytestmark = pytest.mark.django_db
NIGHTS = {"start": "22:00", "end": "07:00", "timezone": "Europe/Rome"}


@pytest.fixture
def ana(client):
    user = make_user(role="viewer")
    client.force_login(user)
    return user


def test_a_person_sets_their_name_and_zone_and_nothing_else(client, ana):
    client.post("/profile/", {"form": "details", "name": "Ana", "timezone": "Asia/Tokyo", "role": "admin"})
    assert User.objects.values_list("name", "timezone", "role").get() == ("Ana", "Asia/Tokyo", "viewer")


def test_changing_the_password_takes_the_current_one_and_keeps_this_session(client, ana):
    form = {"form": "password", "password": "a new long password", "password_again": "a new long password"}
    assert "not your password" in client.post("/profile/", form | {"current_password": "wrong"}).text
    assert User.objects.get().check_password(PASSWORD)
    client.post("/profile/", form | {"current_password": PASSWORD})
    assert User.objects.get().check_password("a new long password")
    assert client.get("/profile/").status_code == 200


@time_machine.travel("2027-01-12T22:30:00Z")
def test_own_quiet_hours_hold_that_persons_mail_until_they_are_deleted(client, smtp_receiver):
    client.force_login(make_user(role="viewer"))
    make_user("bo@example.com")
    subscribe("load_orders", make_channel("mail", "email"), "ana@example.com", "bo@example.com")
    assert "In force now" in client.post("/profile/quiet-hours/", NIGHTS, follow=True).text
    report(run())
    check()
    assert [mail.recipients for mail in smtp_receiver.messages] == [["bo@example.com"]]
    client.post(f"/profile/quiet-hours/{QuietHours.objects.get().pk}/", {"delete": ""})
    deliver()
    assert len(smtp_receiver.messages_to("ana@example.com")) == 1


def test_a_person_has_several_windows_and_edits_one(client, ana):
    for _ in range(2):
        client.post("/profile/quiet-hours/", NIGHTS)
    client.post(f"/profile/quiet-hours/{QuietHours.objects.first().pk}/", NIGHTS | {"end": "08:00"})
    assert [window.end for window in ana.quiet_hours.all()] == [time(8), time(7)]


@pytest.mark.parametrize("shared_with", ["everyone", "a channel", "a colleague", "made by an administrator"])
def test_a_window_that_reaches_others_cannot_be_changed_from_the_profile(client, ana, shared_with):
    client.post("/profile/quiet-hours/", NIGHTS)
    window = QuietHours.objects.get()
    {
        "everyone": lambda: QuietHours.objects.update(everyone=True),
        "a channel": lambda: window.channels.add(make_channel("mail", "email")),
        "a colleague": lambda: window.people.add(make_user("bo@example.com")),
        "made by an administrator": lambda: QuietHours.objects.update(personal=False),
    }[shared_with]()
    assert client.post(f"/profile/quiet-hours/{window.pk}/", {"delete": ""}).status_code == 404
    assert "Shared: " in client.get("/profile/").text


def test_windows_stay_with_the_person_and_not_with_the_address(client, ana):
    client.post("/profile/quiet-hours/", NIGHTS)
    page = f"/profile/quiet-hours/{QuietHours.objects.get().pk}/"
    ana.email = "ana.rossi@example.com"
    ana.save()
    successor = make_user("ana@example.com", role="viewer")
    client.force_login(successor)
    assert client.get(page).status_code == 404
    client.post("/profile/quiet-hours/", NIGHTS)
    client.force_login(ana)
    assert client.post(page, NIGHTS | {"end": "08:00"}).status_code == 302
    assert (ana.quiet_hours.get().end, successor.quiet_hours.get().end) == (time(8), time(7))
    client.post(page, {"delete": ""})
    assert QuietHours.objects.get() == successor.quiet_hours.get()


def test_a_leavers_windows_go_too_unless_they_reach_others(client, ana):
    for _ in range(2):
        client.post("/profile/quiet-hours/", NIGHTS)
    shared = QuietHours.objects.last()
    shared.channels.add(make_channel("mail", "email"))
    User.objects.all().delete()
    assert list(QuietHours.objects.all()) == [shared]


def test_an_upgrade_finds_the_windows_named_after_a_present_or_former_address(ana):
    User.objects.update(aliases=["former@example.com", "Nights"])
    for name in ("ana@example.com #1", "former@example.com #1", "bo@example.com #1", "Nights #1"):
        QuietHours.objects.create(name=name, start=time(22), end=time(7)).people.add(ana)
    import_module("alerts.accounts.migrations.0008_personal_quiet_hours").mark_personal(apps, None)
    assert sorted(window.name for window in own_windows(ana)) == [
        "ana@example.com #1",
        "former@example.com #1",
    ]
