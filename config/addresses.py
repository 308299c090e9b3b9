"""The settings that follow from Tocsin's own address, and from Redis's."""

import re
from typing import Any
from urllib.parse import parse_qsl, urlencode

from django.core.exceptions import ImproperlyConfigured

_BASE_URL = re.compile(r"https?://[^/?#\s]+(?P<path>(?:/[\w~-][\w.~-]*)*)", re.ASCII)


def base_path(base_url: str) -> str:
    """Such as `/tocsin`. Empty for an address without a path."""
    if not (found := _BASE_URL.fullmatch(base_url)):
        raise ImproperlyConfigured(
            "TOCSIN_BASE_URL must start with http:// or https://, and may end in a path of letters, digits "
            "and - _ . ~ /"
        )
    return found["path"]


def path_settings(path: str) -> dict[str, Any]:
    """Under a path the host is shared, perhaps with another Django site and its cookies."""
    return {
        "FORCE_SCRIPT_NAME": path,
        "SESSION_COOKIE_NAME": "tocsin_sessionid",
        "SESSION_COOKIE_PATH": path,
        "CSRF_COOKIE_NAME": "tocsin_csrftoken",
        "CSRF_COOKIE_PATH": path,
        "SECURE_REDIRECT_EXEMPT": [f"^{re.escape(path[1:])}/healthz$"],
    }


def verifying_redis_url(url: str) -> str:
    """Celery trusts any certificate unless told otherwise. In the URL, this reaches every client of Redis."""
    if not url.lower().startswith("rediss://"):
        return url
    address, _, query = url.partition("?")
    options = dict(parse_qsl(query))
    # Spelled as both Celery and redis-py read it. Celery takes an unknown word for "none".
    demand = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if demand not in ("required", "optional", "none"):
        raise ImproperlyConfigured("REDIS_URL: ssl_cert_reqs must be required or none")
    options["ssl_cert_reqs"] = demand
    options.setdefault("ssl_check_hostname", "false" if demand == "none" else "true")
    return f"{address}?{urlencode(options)}"
