"""The installation's two keys: from their settings, or else generated in the data folder."""

import base64
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured

from config.home import stored_secret

KEY_BYTES = 32
SHORTEST_SECRET_KEY = 32
FEWEST_DIFFERENT_CHARACTERS = 10
_ADVICE = "as `openssl rand -base64 32` prints"


def secret_key(configured: str, file: Path) -> str:
    key = configured or _stored(file, lambda: secrets.token_urlsafe(50))
    if len(key) < SHORTEST_SECRET_KEY or len(set(key)) < FEWEST_DIFFERENT_CHARACTERS:
        raise ImproperlyConfigured(
            f"{'TOCSIN_SECRET_KEY' if configured else file} is too weak: whoever guesses it can sign in. "
            f"Use at least {SHORTEST_SECRET_KEY} random characters, {_ADVICE}"
        )
    return key


def encryption_keys(configured: list[str], file: Path) -> list[str]:
    keys = configured or _stored(file, lambda: Fernet.generate_key().decode()).split(",")
    return [_for_fernet(key.strip(), "TOCSIN_ENCRYPTION_KEYS" if configured else str(file)) for key in keys]


def _for_fernet(key: str, place: str) -> str:
    """Fernet takes only base64's URL-safe alphabet, and openssl prints the one with + and /."""
    with suppress(ValueError):
        if len(raw := base64.b64decode(key, altchars=b"-_", validate=True)) == KEY_BYTES:
            return base64.urlsafe_b64encode(raw).decode()
    raise ImproperlyConfigured(f"{place}: each key must be {KEY_BYTES} bytes in base64, {_ADVICE}")


def _stored(file: Path, generate: Callable[[], str]) -> str:
    try:
        return stored_secret(file, generate)
    except OSError as error:
        raise ImproperlyConfigured(
            f"TOCSIN_HOME: cannot use {file}: {error.strerror}. The folder and its files must belong to the "
            "user who runs Tocsin"
        ) from None
