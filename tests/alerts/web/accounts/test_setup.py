from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
import time_machine
from django.db import connection
from django.test import Client
from django.utils import timezone

from alerts.accounts.first_admin import LINK_LIFETIME, administrator_exists, setup_link
from alerts.accounts.models import User
from tests.support.factories import PASSWORD

pytestmark = pytest.mark.django_db


def form(**changes):
    given = {"email": "Ana@Example.com", "name": "Ana", "timezone": "Europe/Rome"}
    return given | {"password": PASSWORD, "password_again": PASSWORD} | changes


def test_the_link_creates_an_administrator_and_signs_them_in(client):
    assert client.post(setup_link(), form()).status_code == 302
    user = User.objects.get()
    assert (user.email, user.role, user.timezone) == ("ana@example.com", "admin", "Europe/Rome")
    assert user.check_password(PASSWORD)
    assert client.session["_auth_user_id"] == str(user.pk)


def test_the_link_is_dead_once_used(client):
    link = setup_link()
    client.post(link, form())
    assert Client().get(link).status_code == 404
    assert Client().post(link, form(email="bo@example.com")).status_code == 404
    assert User.objects.count() == 1


def test_a_cut_or_old_link_opens_nothing(client):
    link = setup_link()
    assert client.post(link[:-3] + "/", form()).status_code == 404
    with time_machine.travel(timezone.now() + LINK_LIFETIME + timedelta(minutes=1)):
        assert "prints a new one" in client.post(link, form()).text
    assert not User.objects.exists()


def test_an_administrator_from_a_configuration_file_gets_a_password(client):
    User.objects.create_user("ana@example.com", role="admin", name="Ana Lima", timezone="Asia/Tokyo")
    assert not administrator_exists()
    page = client.get(setup_link()).text
    assert 'value="ana@example.com"' in page
    assert "data-browser-zone" not in page
    client.post(setup_link(), form(name=""))
    assert User.objects.get().name == "Ana Lima"
    assert User.objects.get().check_password(PASSWORD)


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        ({"password_again": "another one"}, "The two passwords differ"),
        ({"password": "password", "password_again": "password"}, "too common"),
        ({"timezone": "Mars/Olympus"}, "Select a valid choice"),
        ({"email": "ana"}, "Enter a valid email address"),
    ],
)
def test_a_mistake_is_named_and_keeps_what_was_typed(client, mistake, error):
    page = client.post(setup_link(), form(**mistake)).text
    assert error in page
    assert 'value="Ana"' in page
    assert not User.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_of_several_who_submit_at_once_one_becomes_administrator():
    link, start = setup_link(), Barrier(4)

    def submit(number):
        start.wait()
        try:
            return Client().post(link, form(email=f"user{number}@example.com")).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(submit, range(4))) == [302, 404, 404, 404]
    assert User.objects.count() == 1
