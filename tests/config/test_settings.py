"""Keys, `.env` files and the names of settings."""

import base64
import random
import re
import subprocess

import pytest
from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured

from config.addresses import base_path
from config.environment import RecordingEnv, known_names, unknown_names
from config.key_settings import encryption_keys, secret_key
from tests.support.docs import PAGES
from tests.support.instance import TOCSIN, Instance
from tests.support.programs import find_program

pytestmark = pytest.mark.one_database


def test_any_32_bytes_in_either_alphabet_are_one_key(tmp_path):
    source = random.Random(1)
    for raw in (source.randbytes(32) for _ in range(500)):
        plain, url_safe = base64.b64encode(raw).decode(), base64.urlsafe_b64encode(raw).decode()
        [key] = encryption_keys([plain], tmp_path / "unused")
        assert Fernet(url_safe).decrypt(Fernet(key).encrypt(b"secret")) == b"secret"
        assert encryption_keys([f" {url_safe}"], tmp_path / "unused") == [key]
        assert secret_key(plain, tmp_path / "unused") == plain


def test_openssls_own_keys_start_an_installation(tmp_path):
    command = [find_program("openssl"), "rand", "-base64", "32"]
    keys = (subprocess.check_output(command, text=True).strip() for _ in range(200))
    key = next(key for key in keys if "+" in key and "/" in key)
    (tmp_path / ".env").write_text(f"TOCSIN_SECRET_KEY={key}\nTOCSIN_ENCRYPTION_KEYS={key}\n")
    assert "/setup/" in Instance(tmp_path).migrated().command("setup_link").stdout
    assert not list(tmp_path.glob("*.key"))


@pytest.mark.parametrize("key", ["...", "é" * 44, base64.b64encode(b"x" * 31).decode(), "*" + "A" * 43 + "="])
def test_what_is_no_encryption_key_is_refused_without_being_quoted(tmp_path, key):
    with pytest.raises(ImproperlyConfigured, match=r"^TOCSIN_ENCRYPTION_KEYS: each key") as refusal:
        encryption_keys([key], tmp_path / "unused")
    assert key not in str(refusal.value)


@pytest.mark.parametrize("key", ["...", "changeme", "x" * 64, "change-me-" * 5])
def test_a_weak_secret_key_is_refused_wherever_it_is(tmp_path, key):
    with pytest.raises(ImproperlyConfigured, match=r"^TOCSIN_SECRET_KEY is too weak"):
        secret_key(key, tmp_path / "secret.key")
    (tmp_path / "secret.key").write_text(key)
    with pytest.raises(ImproperlyConfigured, match=r"secret\.key is too weak"):
        secret_key("", tmp_path / "secret.key")


def test_the_data_folders_env_file_fills_in_for_commands_and_clients(tmp_path, http_receiver):
    home, elsewhere = tmp_path / "home", tmp_path / "elsewhere"
    environment = Instance(home).environment
    del environment["TOCSIN_HOME"], environment["TOCSIN_URL"]
    elsewhere.mkdir()
    (elsewhere / ".env").write_text(f"TOCSIN_HOME={home}\nTOCSIN_NAME=Here\nTOCSIN_TOKEN=from-here\n")
    (home / ".env").write_text(
        f"TOCSIN_HOME={tmp_path / 'third'}\nTOCSIN_NAME=Home\nTOCSIN_BASE_URL=https://home.example.com\n"
        f"TOCSIN_URL={http_receiver.url('tocsin')}\nTOCSIN_TOKEN=from-home\n"
    )

    def printed(*arguments):
        return subprocess.check_output([*TOCSIN, *arguments], env=environment, cwd=elsewhere, text=True)

    script = "from django.conf import settings as s; print(s.HOME, s.INSTALLATION_NAME, s.BASE_URL)"
    assert printed("shell", "-v0", "-c", script).split() == [str(home), "Here", "https://home.example.com"]
    assert "TOCSIN_BASE_URL" not in printed("run", "job", "--", "env")
    request = http_receiver.requests[-1]
    assert (request.path, request.headers["Authorization"]) == ("/tocsin/api/v1/runs", "Bearer from-here")


def test_a_line_that_cannot_be_read_is_named_without_its_value(tmp_path):
    (tmp_path / ".env").write_text("EMAIL_URL = smtp://ana:hunter2@127.0.0.1\n")
    warning = Instance(tmp_path).command("export", "--schema").stderr
    assert "does not read EMAIL_URL=VALUE" in warning
    assert "hunter2" not in warning


@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        ("TOCSIN_BASEURL", "TOCSIN_BASE_URL"),
        ("TOCSIN_ENCRYPTION_KEY", "TOCSIN_ENCRYPTION_KEYS"),
        ("TOCSIN_OIDC_ADMIN_GROUP", "TOCSIN_OIDC_ADMIN_GROUPS"),
        ("TOCSIN_DATABASE_URL", "DATABASE_URL"),
        ("tocsin_log_level", "TOCSIN_LOG_LEVEL"),
        ("TOCSIN_SLACK_URL", None),
        ("TOCSIN_SERVICE_HOST", None),  # Kubernetes sets it
    ],
)
def test_an_unknown_name_comes_with_the_nearest_setting(monkeypatch, name, nearest):
    monkeypatch.setenv(name, "1")
    assert unknown_names() == [(name, nearest)]


def test_no_setting_in_the_manual_is_taken_for_a_mistake():
    named = {name for page in PAGES for name in re.findall(r"\bTOCSIN_[A-Z_]*[A-Z]\b", page.read_text())}
    assert named - known_names() == set()


def test_commands_warn_of_a_mistyped_name_and_doctor_fails(tmp_path):
    result = Instance(tmp_path, TOCSIN_ALOWED_NETWORKS="10.0.0.0/8").migrated().command("doctor", check=False)
    sentence = (
        "TOCSIN_ALOWED_NETWORKS is not a setting, and is ignored. Did you mean TOCSIN_ALLOWED_NETWORKS?"
    )
    assert sentence in result.stderr
    assert f"FAIL  names      {sentence}" in result.stdout


@pytest.mark.parametrize(
    "url",
    [
        "example.com",
        "https://example.com/a b",
        "https://example.com/a?b",
        "https://example.com//a",
        "http://a/..",
    ],
)
def test_a_base_url_that_cannot_work_is_refused(url):
    with pytest.raises(ImproperlyConfigured, match="TOCSIN_BASE_URL"):
        base_path(url)


def test_a_value_may_start_with_a_dollar_sign(monkeypatch):
    monkeypatch.setenv("MADE_UP_KEY", "$9f/made+up")
    monkeypatch.setenv("MADE_UP_REFERENCE", "$MADE_UP_KEY")
    assert RecordingEnv().str("MADE_UP_KEY", "") == RecordingEnv().str("MADE_UP_REFERENCE") == "$9f/made+up"
