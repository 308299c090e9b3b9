"""Reading a setting of each kind. A wrong value is refused by the setting's name."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import TypeVar

from django.core.exceptions import ImproperlyConfigured

from config.environment import env

T = TypeVar("T")


def listed(name: str, *default: str) -> list[str]:
    return [word.strip() for word in env.list(name, default=default) if word.strip()]


def networks(name: str, *default: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(cidr, strict=False) for cidr in listed(name, *default)]
    except ValueError as error:
        raise ImproperlyConfigured(f"{name}: {error}") from None


def limit(name: str, default: int) -> int:
    text = env.str(name, "").strip() or str(default)
    if not text.isdecimal():
        raise ImproperlyConfigured(f"{name} must be a whole number, or 0 for no limit")
    return int(text)


def days_kept(name: str, default: int) -> timedelta | None:
    """None keeps for ever. A week is the least, since checks, retries and quiet hours look back some days."""
    if (days := limit(name, default)) and not 7 <= days <= 36_500:
        raise ImproperlyConfigured(f"{name} must be from 7 to 36500, or 0 to keep for ever")
    return timedelta(days=days) or None


def seconds(name: str, default: int) -> timedelta:
    text = env.str(name, "").strip() or str(default)
    if not (text.isdecimal() and 2 <= int(text) <= 3_600):
        raise ImproperlyConfigured(f"{name} must be a whole number from 2 to 3600")
    return timedelta(seconds=int(text))


def parsed_url(name: str, parse: Callable[[str], T], *schemes: str) -> T | None:
    """The parser's own error is not passed on, since it may quote a password."""
    if not (url := env.str(name, "")):
        return None
    if url.partition("://")[0] in schemes:
        with suppress(ValueError, ImproperlyConfigured):
            return parse(url)
    raise ImproperlyConfigured(
        f"{name} must read like {schemes[0]}://user:password@host:port, with the password percent-encoded"
    )
