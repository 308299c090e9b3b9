"""Invitations and password resets."""

import re
from datetime import timedelta

import pytest
import time_machine
from cryptography.fernet import Fernet
from django.test import Client
from django.utils import timezone

from alerts.accounts.audit.trail import Action
from alerts.accounts.links import make_link
from alerts.accounts.models import AuditEntry, User
from deliveries.models import LogEntry
from tests.support.accounts import sign_in
from tests.support.factories import make_channel, make_user
from tests.support.programs import wait_until
from tests.support.receivers import SmtpReceiver

pytestmark = pytest.mark.django_db
NEW = {"password": "a new long password", "password_again": "a new long password"}
LINK = re.compile(r"http://tocsin\.test/password/\d+/[\w.-]+/")


def invite(client, **request):
    user = {"email": "Bo@example.com", "timezone": "UTC", "role": "operator", "is_active": "on"}
    return client.post("/admin/accounts/user/add/", user, follow=True, **request)


def link_in(mail):
    return LINK.search(mail.get_body(["plain"]).get_content()).group()


def ask_for_reset(email="ana@example.com"):
    return Client().post("/password/", {"email": email})


def test_an_invitation_is_mailed_and_works_once(as_root, smtp_receiver, client):
    page = invite(as_root, headers={"Host": "elsewhere.example.com"}).text
    assert "The link was mailed to bo@example.com" in page
    assert not LINK.search(page)
    (mail,) = smtp_receiver.messages_to("bo@example.com")
    assert mail["Subject"] == "You are invited to Tocsin"
    assert not LogEntry.objects.exists()

    link = link_in(mail)
    assert client.get(link).status_code == 200  # as a mail scanner would, which must not use it up
    client.post(link, NEW | {"name": "Bo", "timezone": "Asia/Tokyo"})
    assert "Asia/Tokyo" in client.get("/profile/").text
    assert User.objects.get(name="Bo").check_password(NEW["password"])
    assert Client().get(link).status_code == 404


def test_without_the_installations_server_an_email_channel_carries_it(as_root):
    with SmtpReceiver() as server:
        make_channel("a mail channel without a server", "email")
        make_channel("mail", "email", **server.channel_settings)
        invite(as_root)
    assert link_in(server.messages_to("bo@example.com")[0])


def test_no_link_goes_through_a_channel_that_a_lesser_user_could_redirect(root):
    make_user(custom_permissions=["manage_notifications"])
    with SmtpReceiver() as server:
        make_channel("mail", "email", **server.channel_settings)
        assert "Ask an administrator" in ask_for_reset(root.email).text
    assert server.messages == []


def test_a_channel_sealed_with_a_lost_key_is_passed_over(as_root, settings):
    make_channel("mail", "email")
    settings.ENCRYPTION_KEYS = [Fernet.generate_key().decode()]
    assert "Ask an administrator" in ask_for_reset("root@example.com").text


def test_with_no_mail_the_administrator_is_shown_the_link_once(as_root, client):
    response = invite(as_root)
    assert client.get(LINK.search(response.text).group()).status_code == 200
    assert not LINK.search(as_root.get(response.redirect_chain[-1][0]).text)


def test_when_the_mail_is_refused_the_administrator_gets_the_reason_and_the_link(as_root, smtp_receiver):
    smtp_receiver.refuse("bo@example.com")
    page = invite(as_root).text
    assert "No such mailbox" in page
    assert LINK.search(page)


def test_a_reset_sets_the_password_ends_other_sessions_and_lifts_a_lockout(smtp_receiver, client):
    client.force_login(make_user())
    for _ in range(5):
        sign_in(password="wrong")
    ask_for_reset("ANA@example.com")
    (mail,) = wait_until(lambda: smtp_receiver.messages, "the mail")
    assert Client().post(link_in(mail), NEW).status_code == 302
    assert sign_in(password=NEW["password"]).status_code == 302
    assert client.get("/profile/").status_code == 302


def test_strangers_inactive_users_and_repeats_get_the_same_answer_and_no_link(smtp_receiver):
    make_user()
    make_user("gone@example.com", is_active=False)
    for email in ("ana@example.com", "ana@example.com", "gone@example.com", "nobody@example.com"):
        assert f"If {email} has a password here" in ask_for_reset(email).text
    wait_until(lambda: smtp_receiver.messages, "the mail")
    assert [entry.object_repr for entry in AuditEntry.objects.filter(action=Action.LINK_MADE)] == [
        "ana@example.com"
    ]


def test_a_user_of_single_sign_on_cannot_give_themselves_a_password(smtp_receiver, settings):
    settings.SSO = True
    User.objects.create_user("ana@example.com")
    ask_for_reset()
    assert not AuditEntry.objects.filter(action=Action.LINK_MADE).exists()


@pytest.mark.parametrize(("password", "lifetime"), [(None, timedelta(days=7)), ("old", timedelta(hours=2))])
def test_links_expire(client, password, lifetime):
    link = make_link(User.objects.create_user("ana@example.com", password))
    for margin, status in ((-1, 200), (1, 404)):
        with time_machine.travel(timezone.now() + lifetime + timedelta(minutes=margin)):
            assert client.get(link).status_code == status


def test_a_link_is_for_one_user_while_they_are_active(client):
    ana, bo = make_user(), make_user("bo@example.com")
    link = make_link(ana)
    assert client.get(link.replace(f"/{ana.pk}/", f"/{bo.pk}/")).status_code == 404
    User.objects.update(is_active=False)
    assert client.get(link).status_code == 404
