"""Log lines, plain or JSON, with secrets taken out. gunicorn loads this before Django is set up."""

import json
import logging
import os
import re
from datetime import UTC, datetime
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from channels.masking import HIDDEN, mask
from config.environment import env

_AFTER_A_MARK = re.compile(
    r"(/setup/|/password/\d+/|%2Fsetup%2F|%2Fpassword%2F\d+%2F"
    r"|/on-call/feed/|%2Fon-call%2Ffeed%2F|[?&](?:code|state|token)=)[^\s\"'&]+",
    re.IGNORECASE,
)
# Whatever stands in a ping's address, and one of our tokens wherever a slip has put it.
_TOKEN = re.compile(r"((?:/|%2F)ping(?:/|%2F)+)[\w-]+|tocsin_[\w-]{43}(?![\w-])", re.IGNORECASE)
_URL_PATH = re.compile(r"(https?://[^/\s\"']+/)[^\s\"']+")  # a webhook's path is its password
_SECRET_SETTINGS = (
    "TOCSIN_SECRET_KEY",
    "TOCSIN_ENCRYPTION_KEYS",
    "TOCSIN_DBT_CLOUD_SECRETS",
    "TOCSIN_OIDC_CLIENT_SECRET",
    "TOCSIN_TOKEN",
)


def scrub(text: str, *, keep_paths: bool = False) -> str:
    """As reported errors are masked, and also Tocsin's own keys and links."""
    secrets = [secret.strip() for name in _SECRET_SETTINGS for secret in os.environ.get(name, "").split(",")]
    text = mask(text, secrets)
    for pattern in (_AFTER_A_MARK, _TOKEN, *(() if keep_paths else (_URL_PATH,))):
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text


def log_format() -> str:
    return os.environ.get("TOCSIN_LOG_FORMAT", "").strip().lower() or "plain"


def logging_settings() -> dict[str, Any]:
    if log_format() not in ("plain", "json"):
        raise ImproperlyConfigured("TOCSIN_LOG_FORMAT must be plain or json")
    level = env.str("TOCSIN_LOG_LEVEL", "").strip().upper() or "WARNING"
    if level not in logging.getLevelNamesMapping():
        raise ImproperlyConfigured("TOCSIN_LOG_LEVEL must be DEBUG, INFO, WARNING, ERROR or CRITICAL")
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"scrubbed": {"()": "config.logs.Formatter"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "scrubbed"}},
        "root": {"handlers": ["stderr"], "level": level},
        "loggers": {
            "axes": {"level": "ERROR"},  # the audit trail has the failed sign-ins
            "django.request": {"level": "ERROR"},
            "config.storage.upgrade_progress": {"level": "INFO"},  # someone is waiting for it
            # These quote URLs, and a webhook's URL is its password.
            "apprise": {"level": "CRITICAL"},
            "urllib3": {"level": "CRITICAL"},
            "waitress.queue": {"level": "ERROR"},
        },
    }


class Formatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        if log_format() != "json":
            return scrub(super().format(record))
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": scrub(record.getMessage()),
        }
        if record.exc_info:
            entry["exception"] = scrub(self.formatException(record.exc_info))
        return json.dumps(entry)
