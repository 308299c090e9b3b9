"""Users and API tokens in the admin."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
import time_machine
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client
from django.utils import timezone

from alerts.accounts.models import Token, User
from alerts.accounts.roles import Permission
from alerts.web.api.auth import _remembered
from tests.support.accounts import edit, new_token, secret_in
from tests.support.factories import make_user

pytestmark = pytest.mark.django_db


def use(secret):
    _remembered.cache_clear()
    return Client().get("/api/v1/alerts", headers={"Authorization": f"Bearer {secret}"})


def test_the_five_permissions_are_offered_by_their_names(as_root):
    page = as_root.get("/admin/accounts/user/add/").text
    assert re.findall(r'name="granted" value="(\w+)"', page) == [p.value for p in list(Permission)[:5]]
    for label in (
        *("View Notifications", "Manage Notifications", "Manage Workflow Alerts"),
        *("View Notification Logs", "Acknowledge Alerts"),
    ):
        assert label in page


def test_permissions_are_granted_and_withheld_one_by_one_and_return_to_the_role(as_root, client):
    ana = make_user(role="viewer")
    client.force_login(ana)
    edit(as_root, ana, one_by_one="on", granted=["acknowledge_alerts"])
    assert User.objects.get(pk=ana.pk).permissions == {Permission.READ, Permission.ACKNOWLEDGE_ALERTS}
    assert client.get("/admin/deliveries/logentry/").status_code == 403
    edit(as_root, ana, granted=["acknowledge_alerts"])
    assert not User.objects.get(pk=ana.pk).can(Permission.ACKNOWLEDGE_ALERTS)
    assert client.get("/admin/deliveries/logentry/").status_code == 200


def test_an_address_is_taken_in_every_letter_case(as_root, root):
    assert "already exists" in edit(as_root, make_user(), email=root.email.upper()).text


def test_the_last_administrator_who_can_sign_in_stays(as_root, root):
    User.objects.create_user("invited@example.com", role="admin")
    assert "only administrator" in edit(as_root, root, role="operator").text
    assert "only administrator" in edit(as_root, root, is_active="").text
    assert as_root.post(f"/admin/accounts/user/{root.pk}/delete/", {"post": "yes"}).status_code == 403
    assert User.objects.get(pk=root.pk).is_superuser

    make_user(role="admin")
    assert as_root.post(f"/admin/accounts/user/{root.pk}/delete/", {"post": "yes"}).status_code == 302
    assert not User.objects.filter(pk=root.pk).exists()


@pytest.mark.django_db(transaction=True)
def test_two_administrators_who_step_down_at_once_leave_one():
    start = Barrier(2)

    def step_down(user):
        client = Client()
        client.force_login(user)
        start.wait()
        edit(client, user, role="viewer")
        connection.close()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(step_down, [make_user(role="admin"), make_user("bo@example.com", role="admin")]))
    assert User.objects.filter(role="admin").count() == 1


def test_a_tokens_secret_is_shown_once_and_kept_nowhere(as_root):
    response = new_token(as_root)
    secret = secret_in(response)
    assert use(secret).status_code == 200
    assert secret not in as_root.get(response.redirect_chain[-1][0]).text
    assert secret not in str([list(Token.objects.values()), Session.objects.get().get_decoded()])


def test_a_revoked_token_is_refused_and_stays_so(as_root):
    secret = secret_in(new_token(as_root))
    page = f"/admin/accounts/token/{Token.objects.get().pk}"
    as_root.post(f"{page}/revoke/")
    as_root.post(f"{page}/change/", {"name": "renamed", "role": "admin"})
    assert use(secret).json() == {"detail": "This token has been revoked"}
    assert Token.objects.values_list("name", "role").get() == ("renamed", "viewer")


def test_a_token_expires_at_the_time_typed_in_the_users_zone(as_root):
    User.objects.update(timezone="Asia/Tokyo")
    assert "This time has passed" in new_token(as_root, expires_at_0="2020-01-01", expires_at_1="09:00").text
    day = (timezone.now() + timedelta(days=3)).date()
    secret = secret_in(new_token(as_root, expires_at_0=str(day), expires_at_1="09:00"))
    assert Token.objects.get().expires_at.isoformat() == f"{day}T00:00:00+00:00"
    with time_machine.travel(Token.objects.get().expires_at):
        assert use(secret).json() == {"detail": "This token has expired"}


def test_djangos_groups_are_not_offered(as_root):
    assert as_root.get("/admin/auth/group/").status_code == 404
