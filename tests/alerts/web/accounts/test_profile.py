from datetime import time

import pytest
import time_machine

from alerts.accounts.models import User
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


@pytest.mark.parametrize("shared_with", ["everyone", "a channel", "a colleague", "an administrator's name"])
def test_a_window_that_reaches_others_cannot_be_changed_from_the_profile(client, ana, shared_with):
    client.post("/profile/quiet-hours/", NIGHTS)
    window = QuietHours.objects.get()
    {
        "everyone": lambda: QuietHours.objects.update(everyone=True),
        "a channel": lambda: window.channels.add(make_channel("mail", "email")),
        "a colleague": lambda: window.people.add(make_user("bo@example.com")),
        "an administrator's name": lambda: QuietHours.objects.update(name="nights"),
    }[shared_with]()
    assert client.post(f"/profile/quiet-hours/{window.pk}/", {"delete": ""}).status_code == 404
    assert "Shared: " in client.get("/profile/").text
