"""Deactivating a user, and turning passwords off."""

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from alerts.accounts.first_admin import administrator_exists, setup_link
from alerts.accounts.links import make_link
from alerts.accounts.models import User
from config.file.applying import apply
from config.management.utility import Utility
from config.security import passwords_work
from tests.support.accounts import edit, sign_in
from tests.support.factories import PASSWORD, make_user

pytestmark = pytest.mark.django_db
NEW_PASSWORD = {"password": "quite another one", "password_again": "quite another one"}


def in_the_admin(as_root, user, active):
    edit(as_root, user, is_active="on" * active)


def by_apply(as_root, user, active):
    apply(f"users: [{{email: {user.email}, role: operator, active: {str(active).lower()}}}]".encode(), {})


def by_one_field(as_root, user, active):
    user.is_active = active
    user.save(update_fields=["is_active"])


@pytest.mark.parametrize("switch", [in_the_admin, by_apply, by_one_field])
def test_reactivating_revives_no_session_and_no_link(as_root, switch):
    user = make_user()
    for _ in range(2):
        session = sign_in().client
        user.refresh_from_db()
        link = make_link(user)
        switch(as_root, user, active=True)
        assert session.get("/profile/").status_code == Client().get(link).status_code == 200

        switch(as_root, user, active=False)
        switch(as_root, user, active=True)
        assert session.get("/profile/").status_code == 302
        assert Client().get(link).status_code == 404


def test_without_passwords_none_works_and_none_can_be_set(settings, smtp_receiver):
    user = make_user()
    session = sign_in().client
    user.refresh_from_db()
    link = make_link(user)
    settings.PASSWORDS = False

    assert session.get("/profile/").status_code == 302
    assert not Client().login(username=user.email, password=PASSWORD, request=session.get("/").wsgi_request)
    for path, form in ((link, NEW_PASSWORD), ("/password/", {"email": user.email})):
        assert "Passwords are turned off" in Client().post(path, form).text
    session.force_login(user, "django.contrib.auth.backends.ModelBackend")
    page = session.post("/profile/", {"form": "password", "current_password": PASSWORD, **NEW_PASSWORD})
    assert "have no password here" in page.text
    for command in ("changepassword", "createsuperuser"):
        with pytest.raises(SystemExit, match="TOCSIN_PASSWORDS is off"):
            Utility(["tocsin", command]).execute()
    assert User.objects.get().password == user.password
    assert not smtp_receiver.messages


def test_without_passwords_nobody_is_sent_a_link(settings, client, root, smtp_receiver):
    settings.PASSWORDS = False
    client.force_login(root)
    form = {"email": "bo@example.com", "timezone": "UTC", "role": "viewer", "is_active": "on"}
    client.post("/admin/accounts/user/add/", form)
    page = f"/admin/accounts/user/{User.objects.get(email='bo@example.com').pk}"
    assert "Passwords are turned off" in client.get(f"{page}/change/").text
    assert client.post(f"{page}/link/").status_code == 403
    assert not smtp_receiver.messages


def test_without_passwords_the_setup_link_makes_an_administrator_who_has_yet_to_sign_on(settings, client):
    make_user("never_came@example.com", role="admin")
    settings.PASSWORDS = False
    assert 'type="password"' not in client.get(setup_link()).text
    answer = client.post(setup_link(), {"email": "root@example.com", "timezone": "UTC", **NEW_PASSWORD})
    assert answer["Location"] == "/sign-in/"
    made = User.objects.get(email="root@example.com")
    assert (made.role, made.has_usable_password(), administrator_exists()) == ("admin", False, False)


@pytest.mark.parametrize(
    ("value", "has_sso", "error"), [("off", False, "nobody can"), ("ture", True, "true or")]
)
def test_a_setting_that_would_lock_everyone_out_is_refused(monkeypatch, value, has_sso, error):
    monkeypatch.setenv("TOCSIN_PASSWORDS", value)
    with pytest.raises(ImproperlyConfigured, match=error):
        passwords_work(has_sso)
