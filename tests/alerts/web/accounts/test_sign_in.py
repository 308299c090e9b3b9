from datetime import timedelta
from ipaddress import ip_network
from urllib.parse import unquote

import pytest
import time_machine
from django.core.management import call_command
from django.utils import timezone

from alerts.accounts.proxies import client_address
from tests.support.accounts import sign_in
from tests.support.factories import make_user

pytestmark = pytest.mark.django_db


def test_an_address_signs_in_in_any_letter_case_and_returns_to_the_page():
    make_user()
    assert sign_in("ANA@example.com", path="/sign-in/?next=/profile/")["Location"] == "/profile/"


@pytest.mark.parametrize("elsewhere", ["https://example.com/", "//example.com/", "javascript:1"])
def test_signing_in_never_leads_to_another_site(elsewhere):
    make_user()
    assert sign_in(path=f"/sign-in/?next={elsewhere}")["Location"] == "/"


def test_the_admin_sends_visitors_to_the_same_page(client):
    page = client.get("/admin/accounts/user/", follow=True)
    assert unquote(page.redirect_chain[-1][0]) == "/sign-in/?next=/admin/accounts/user/"
    assert "staff" not in page.text.lower()


def test_a_wrong_password_a_stranger_and_an_inactive_user_get_the_same_answer():
    make_user()
    make_user("gone@example.com", is_active=False)
    for response in (sign_in(password="wrong"), sign_in("nobody@example.com"), sign_in("gone@example.com")):
        assert "Wrong email or password." in response.text


def test_five_wrong_passwords_lock_that_user_at_that_address_for_a_while():
    make_user()
    make_user("bo@example.com")
    spellings = [
        "ana@example.com",
        "Ana@example.com",
        "ANA@example.com",
        " ana@example.com",
        "ana@Example.com",
    ]
    assert [sign_in(email, "wrong").status_code for email in spellings] == [200, 200, 200, 200, 429]
    assert "blocked for 15 minutes" in sign_in().text
    assert sign_in("bo@example.com").status_code == 302
    with time_machine.travel(timezone.now() + timedelta(minutes=16)):
        assert sign_in().status_code == 302


def test_a_password_set_on_the_server_lifts_a_lockout(monkeypatch):
    make_user()
    for _ in range(5):
        sign_in(password="wrong")
    monkeypatch.setattr("getpass.getpass", lambda prompt: "a new passphrase")
    call_command("changepassword", "ana@example.com")
    assert sign_in(password="a new passphrase").status_code == 302


def test_a_lockout_does_not_reach_the_user_at_another_address():
    make_user()
    for _ in range(5):
        sign_in(password="wrong", headers={"X-Forwarded-For": "192.0.2.1"})
    assert sign_in(headers={"X-Forwarded-For": "192.0.2.2"}).status_code == 302
    assert sign_in(headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 429


@pytest.mark.parametrize(
    ("peer", "forwarded", "client_is"),
    [
        ("192.0.2.1", "", "192.0.2.1"),
        ("192.0.2.1", "192.0.2.9", "192.0.2.1"),
        ("127.0.0.1", "192.0.2.9", "192.0.2.9"),
        ("127.0.0.1", "192.0.2.7, 192.0.2.9", "192.0.2.9"),
        ("127.0.0.1", "192.0.2.7, 2001:db8::1, 10.0.0.2", "2001:db8::1"),
        ("127.0.0.1", "unknown", "127.0.0.1"),
        ("127.0.0.1", "192.0.2.7, 192.0.2.9:5123, 10.0.0.2:443", "192.0.2.9"),
        ("127.0.0.1", "[2001:db8::1]:5123", "2001:db8::1"),
        ("127.0.0.1", "[2001:db8::1]", "2001:db8::1"),
        ("::ffff:127.0.0.1", "192.0.2.9", "192.0.2.9"),
        ("fe80::1%eth0", "", "fe80::1"),
        ("", "192.0.2.9", "192.0.2.9"),
    ],
)
def test_only_trusted_proxies_can_name_the_client(rf, settings, peer, forwarded, client_is):
    settings.TRUSTED_PROXIES = [*settings.TRUSTED_PROXIES, ip_network("10.0.0.0/8")]
    assert client_address(rf.get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)) == client_is


def test_signing_out_takes_a_post(as_root):
    assert as_root.get("/sign-out/").status_code == 405
    assert as_root.get("/profile/").status_code == 200
    as_root.post("/sign-out/")
    assert as_root.get("/profile/").status_code == 302
