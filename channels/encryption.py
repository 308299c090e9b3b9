"""Secrets at rest."""

import hashlib
from functools import cache
from typing import Any

import orjson
from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings


@cache
def _cipher(*keys: str) -> MultiFernet:
    return MultiFernet([Fernet(key) for key in keys])


def seal(value: Any) -> str:
    return _cipher(*settings.ENCRYPTION_KEYS).encrypt(orjson.dumps(value)).decode()


def unseal(sealed: str) -> Any:
    """Raises `cryptography.fernet.InvalidToken` if none of the installation's keys sealed it."""
    return orjson.loads(_cipher(*settings.ENCRYPTION_KEYS).decrypt(sealed))


def key_fingerprint() -> str:
    """Names the key that encrypts, without giving it away."""
    return hashlib.sha256(settings.ENCRYPTION_KEYS[0].encode()).hexdigest()[:16]
