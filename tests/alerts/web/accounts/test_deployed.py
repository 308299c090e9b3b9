"""One real server with an https address and single sign-on. The tests play its proxy and the browser."""

import re
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from oidc_provider_mock import run_server_in_thread

from tests.support.instance import Instance

BASE = "https://tocsin.test"


@pytest.fixture(scope="module")
def provider():
    with run_server_in_thread() as server:
        yield f"http://localhost:{server.server_port}"


@pytest.fixture(scope="module")
def tocsin(tmp_path_factory, provider):
    environment = {
        "TOCSIN_BASE_URL": BASE,
        "TOCSIN_OIDC_ISSUER": provider,
        "TOCSIN_OIDC_CLIENT_ID": "tocsin",
        "TOCSIN_OIDC_CLIENT_SECRET": "a secret",
        "TOCSIN_OIDC_ADMIN_GROUPS": "platform",
        "TOCSIN_OIDC_OPERATOR_GROUPS": "on call, data",
        "TOCSIN_OIDC_VIEWER_GROUPS": "staff",
    }
    with Instance(tmp_path_factory.mktemp("deployed"), **environment) as instance:
        yield instance.migrated().serve()


class Visitor:
    """Keeps cookies by hand, since the hop from the proxy is plain http. It follows no redirect."""

    def __init__(self, tocsin):
        self.tocsin, self.cookies = tocsin, {}

    def send(self, method, url, **options):
        with requests.Session() as session:
            session.trust_env = False
            return session.request(method, url, allow_redirects=False, timeout=60, **options)

    def open(self, path, method="GET", **options):
        response = self.send(
            method, self.tocsin.url + path.removeprefix(BASE), cookies=self.cookies, **options
        )
        self.cookies |= response.cookies.get_dict()
        return response

    def authorize(self, provider, subject, **claims):
        """Where the provider sends the browser back to."""
        claims = {"email": f"{subject}@example.com", "email_verified": True} | claims
        self.send("PUT", f"{provider}/users/{subject}", json=claims).raise_for_status()
        asked = self.open("/sso/?next=/profile/").headers["Location"]
        assert asked.startswith(provider)
        assert "code_challenge" in parse_qs(urlsplit(asked).query)
        answer = self.send("POST", asked, data={"sub": subject})
        assert answer.is_redirect, answer.text
        back = answer.headers["Location"]
        assert back.startswith(f"{BASE}/sso/callback/")
        return back

    def sign_on(self, provider, subject, **claims):
        return self.open(self.authorize(provider, subject, **claims))

    def profile(self):
        return re.findall(r"<dt>(?:Email|Role)</dt><dd.*?>(.*?)<", self.open("/profile/").text)


@pytest.fixture
def visitor(tocsin):
    return Visitor(tocsin)


def test_the_deployment_checks_pass(tocsin):
    assert "no issues" in tocsin.command("check", "--deploy", "--fail-level", "WARNING").stdout


def test_answers_carry_secure_cookies_hsts_and_a_content_policy(visitor):
    page = visitor.open("/sign-in/")
    assert "Continue with single sign-on" in page.text
    assert page.cookies and all(cookie.secure for cookie in page.cookies)  # noqa: PT018
    assert page.headers["Strict-Transport-Security"] == "max-age=31536000"
    assert "script-src 'self' 'unsafe-eval'" in page.headers["Content-Security-Policy"]


def test_plain_http_at_the_proxy_leads_to_the_base_url(visitor):
    plain = {"X-Forwarded-Proto": "http", "Host": "other.test"}
    assert visitor.open("/sign-in/", headers=plain).headers["Location"] == f"{BASE}/sign-in/"
    assert visitor.open("/healthz", headers=plain).status_code == 200


def test_a_form_passes_through_a_proxy_that_rewrites_the_host(visitor):
    visitor.open("/sign-in/")
    form = {"username": "x@example.com", "password": "x", "csrfmiddlewaretoken": visitor.cookies["csrftoken"]}
    assert "Wrong email" in visitor.open("/sign-in/", "POST", data=form, headers={"Origin": BASE}).text


def test_groups_give_the_highest_role_at_each_sign_in(visitor, provider):
    assert visitor.sign_on(provider, "ana", groups=["staff", "on call"]).headers["Location"] == "/profile/"
    assert visitor.profile() == ["ana@example.com", "Operator"]
    visitor.sign_on(provider, "ana", groups=["staff"], email="renamed@example.com")
    assert visitor.profile() == ["ana@example.com", "Viewer"]


def test_the_last_administrator_keeps_the_role_and_ends_the_setup_link(visitor, provider, tocsin):
    visitor.sign_on(provider, "root", groups=["platform"])
    visitor.sign_on(provider, "root", groups=["staff"])
    assert visitor.profile() == ["root@example.com", "Admin"]
    assert visitor.open(tocsin.setup_link()).status_code == 404


@pytest.mark.parametrize(
    ("claims", "reason"),
    [
        ({"groups": ["sales"]}, "none of the groups"),
        ({}, "none of the groups"),
        ({"groups": ["staff"], "email": "ana@example.com", "email_verified": False}, "has not verified"),
        ({"groups": ["staff"], "email": "\N{KELVIN SIGN}ate@example.com"}, "cannot take the address"),
        ({"groups": ["staff"], "email": ""}, "no email address"),
    ],
)
def test_a_refusal_says_why(visitor, provider, claims, reason):
    assert reason in visitor.sign_on(provider, "stranger", **claims).text
    assert visitor.profile() == []


def test_a_refusal_for_want_of_a_group_ends_sessions_and_access_until_they_have_one(
    visitor, provider, tocsin
):
    Visitor(tocsin).sign_on(provider, "other", groups=["platform"])
    visitor.sign_on(provider, "mover", groups=["platform"])
    Visitor(tocsin).sign_on(provider, "impostor", groups=[], email="mover@example.com", email_verified=False)
    assert visitor.profile() == ["mover@example.com", "Admin"]

    elsewhere = Visitor(tocsin)
    assert "none of the groups" in elsewhere.sign_on(provider, "mover", groups=["sales"]).text
    assert visitor.profile() == []
    assert re.search(r"email: mover@example.com\s+active: false", tocsin.command("export").stdout)

    old = dict(visitor.cookies)
    elsewhere.sign_on(provider, "mover", groups=["staff"])
    assert elsewhere.profile() == ["mover@example.com", "Viewer"]
    visitor.cookies = old
    assert visitor.profile() == []


def test_a_refusal_leaves_a_password_only_to_the_last_administrator(provider, tmp_path, tocsin):
    single_sign_on = {name: value for name, value in tocsin.environment.items() if "OIDC" in name}
    code = """
from contextlib import suppress
from alerts.accounts.models import User
from alerts.accounts.sso.identity import SignOnRefusedError, user_for
for name in ("first", "last"):
    User.objects.create_superuser(f"{name}@example.com", "secret")
for user in User.objects.all():
    session = user.get_session_auth_hash()
    with suppress(SignOnRefusedError):
        user_for({"sub": user.pk, "email": user.email, "email_verified": True})
    user.refresh_from_db()
    print(user.role, user.is_active, user.check_password("secret"), user.get_session_auth_hash() == session)
"""
    fresh = Instance(tmp_path, **single_sign_on)
    fresh.migrated().command("migrate")
    printed = fresh.command("shell", "--verbosity", "0", "--command", code).stdout
    assert printed.splitlines() == ["viewer False False False", "admin True True False"]


def test_with_passwords_off_single_sign_on_is_the_only_way_in(provider, tmp_path, tocsin):
    variables = {
        name: value for name, value in tocsin.environment.items() if re.search("OIDC|BASE_URL", name)
    }
    code = "from alerts.accounts.models import User; User.objects.create_user('ana@example.com', 'secret')"
    with Instance(tmp_path, TOCSIN_PASSWORDS="false", **variables) as strict:
        visitor = Visitor(strict.migrated().serve())
        strict.command("shell", "--command", code)
        page = visitor.open("/sign-in/").text
        assert "Continue with single sign-on" in page
        assert "password" not in page.lower()
        visitor.cookies["csrftoken"] = "x" * 32
        form = {"username": "ana@example.com", "password": "secret", "csrfmiddlewaretoken": "x" * 32}
        assert visitor.open("/sign-in/", "POST", data=form, headers={"Origin": BASE}).status_code == 200
        assert visitor.profile() == []
        visitor.sign_on(provider, "ana", groups=["staff"], email="ana@example.com")
        assert visitor.profile() == ["ana@example.com", "Viewer"]


def test_an_answer_meant_for_another_browser_signs_nobody_in(visitor, provider, tocsin):
    back = Visitor(tocsin).authorize(provider, "bo", groups=["staff"])
    assert "did not finish" in visitor.open(back).text
    assert visitor.profile() == []


def test_a_user_who_signed_on_can_be_deleted_once_it_is_switched_off(visitor, provider, tocsin):
    visitor.sign_on(provider, "leaver", groups=["staff"])
    code = "from alerts.accounts.models import User; User.objects.get(email='leaver@example.com').delete()"
    assert visitor.profile()
    Instance(tocsin.home).command("shell", "--command", code)
    assert visitor.profile() == []


def test_without_single_sign_on_its_library_is_not_loaded(tmp_path):
    code = "import sys, config.wsgi, config.urls; sys.exit('allauth' in sys.modules)"
    Instance(tmp_path).migrated()  # or the server would wait for it
    assert subprocess.run([sys.executable, "-c", code], env=Instance(tmp_path).environment).returncode == 0
