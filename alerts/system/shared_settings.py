"""Whether the processes of one installation agree on their settings. They compare digests, never values."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable

from django.conf import settings
from django.utils.crypto import salted_hmac

from alerts.system.models import ProcessRole, Pulse

_SECRET_KEY = "TOCSIN_SECRET_KEY"
# These may hold a password, so their digests are keyed, and a copy of the database allows no guessing.
_KEYED = {
    "EMAIL_URL",
    "TOCSIN_OUTBOUND_PROXY",
    "TOCSIN_HEARTBEAT_URL",
    "TOCSIN_DBT_CLOUD_SECRETS",
    "TOCSIN_MASK_PATTERNS",
}


def _values(role: ProcessRole) -> dict[str, object]:
    everywhere = {
        _SECRET_KEY: settings.SECRET_KEY,
        "TOCSIN_ENCRYPTION_KEYS": sorted(settings.ENCRYPTION_KEYS),
        "TOCSIN_BASE_URL": settings.CONFIGURED_BASE_URL,
        "TOCSIN_NAME": settings.INSTALLATION_NAME,
        "TOCSIN_ALLOWED_NETWORKS": sorted(map(str, settings.ALLOWED_NETWORKS)),
        "TOCSIN_OUTBOUND_PROXY": settings.OUTBOUND_PROXY,
        "TOCSIN_RECIPIENT_DOMAINS": sorted(settings.RECIPIENT_DOMAINS),
        "TOCSIN_MASK_PATTERNS": os.environ.get("TOCSIN_MASK_PATTERNS", ""),
        "EMAIL_URL": settings.EMAIL_URL,
        "TOCSIN_EMAIL_FROM": settings.DEFAULT_FROM_EMAIL,
        "TOCSIN_HEARTBEAT_URL": settings.HEARTBEAT_URL,
        "TOCSIN_KEEP_HISTORY_DAYS": settings.KEEP_HISTORY,
        "TOCSIN_KEEP_AUDIT_DAYS": settings.KEEP_AUDIT,
    }
    web_only = {
        "TOCSIN_TRUSTED_PROXIES": sorted(map(str, settings.TRUSTED_PROXIES)),
        "TOCSIN_DBT_CLOUD_SECRETS": sorted(settings.DBT_CLOUD_SECRETS),
        "TOCSIN_API_RATE_LIMIT": settings.API_RATE_LIMIT,
        "TOCSIN_SIGN_IN_RATE_LIMIT": settings.SIGN_IN_RATE_LIMIT,
        "TOCSIN_OIDC_ISSUER": settings.SSO,
        "TOCSIN_PASSWORDS": settings.PASSWORDS,
    }
    # Hosts may know Redis by different names, so only its absence counts. Beat uses nothing else.
    broker = {"REDIS_URL": bool(settings.REDIS_URL)}
    return {
        ProcessRole.SCHEDULER: {},
        ProcessRole.WORKER: everywhere,
        ProcessRole.WEB: everywhere | web_only,
    }[role] | broker


def digests(role: ProcessRole) -> dict[str, str]:
    return {name: _digest(name, value) for name, value in _values(role).items()}


def _digest(name: str, value: object) -> str:
    key = settings.SECRET_KEY if name in _KEYED else ""
    return salted_hmac(name, repr(value), key, algorithm="sha256").hexdigest()[:16]


def differing(processes: Iterable[dict[str, str]]) -> list[str]:
    """The names of the settings on which these digests disagree."""
    seen = defaultdict(set)
    for process in processes:
        for name, digest in process.items():
            seen[name].add(digest)
    names = {name for name, found in seen.items() if len(found) > 1}
    return sorted(names - _KEYED if _SECRET_KEY in names else names)


def disagreements(processes: Collection[Pulse]) -> dict[str, list[list[Pulse]]]:
    """For each setting that differs, the processes in groups that agree, the smallest first."""
    # One that was not heard since another started may be what that one replaced.
    newest = max((process.started_at for process in processes if process.started_at), default=None)
    running = [process for process in processes if newest and process.at >= newest]
    found = {}
    for name in differing(process.settings for process in running):
        groups = defaultdict(list)
        for process in running:
            if name in process.settings:
                groups[process.settings[name]].append(process)
        found[name] = sorted(groups.values(), key=len)
    return found
