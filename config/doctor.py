"""The checks of `tocsin doctor`. None of them changes or sends anything."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import urlsplit

import redis
import requests
from django.conf import settings
from django.core.mail import get_connection
from django.core.management import CommandError
from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from alerts.system.models import Role
from alerts.system.status import (
    CHECKS_OFF,
    CHECKS_STOPPED,
    DELIVERY_STUCK,
    NO_SCHEDULER,
    NO_WORKER,
    Status,
    read_status,
)
from channels.network.errors import explain
from config.storage.keys import refuse_wrong_key
from config.storage.schema import Schema

_PATIENCE_SECONDS = 5


class Verdict(StrEnum):
    OK = "ok"
    NOTE = "note"
    FAILED = "FAIL"


class Result(NamedTuple):
    verdict: Verdict
    text: str
    fix: str = ""


def examine() -> Iterator[tuple[str, Result]]:
    database = _database()
    yield "database", database
    yield "broker", _broker()
    status = read_status(timezone.now()) if database.verdict is Verdict.OK else None
    unknown = Result(Verdict.NOTE, "Not checked, since that needs the database.")
    yield "workers", _workers(status) if status else unknown
    yield "beat", _beat(status) if status else unknown
    yield "mail", _mail()
    yield "base URL", _base_url()


def _database() -> Result:
    try:
        schema = Schema()
        schema.refuse_newer()
        refuse_wrong_key()
    except DatabaseError as error:
        fix = "Start the database, and check the host, name, user and password in DATABASE_URL."
        return Result(Verdict.FAILED, str(error).splitlines()[0], fix)
    except CommandError as error:
        cause, _, fix = str(error).partition(". ")
        return Result(Verdict.FAILED, f"{cause}.", fix)
    if schema.is_behind:
        return Result(Verdict.FAILED, "It is empty or from an older release.", "Run `tocsin migrate`.")
    return Result(Verdict.OK, f"{connection.display_name} answers, is up to date, and the key opens it.")


def _broker() -> Result:
    if not settings.REDIS_URL:
        return Result(Verdict.OK, "In memory, inside `tocsin serve`.")
    try:
        redis.Redis.from_url(
            settings.REDIS_URL, socket_timeout=_PATIENCE_SECONDS, socket_connect_timeout=_PATIENCE_SECONDS
        ).ping()
    except (redis.RedisError, ValueError) as error:
        return Result(
            Verdict.FAILED, str(error), "Start Redis, and check the host and password in REDIS_URL."
        )
    return Result(Verdict.OK, "Redis answers.")


def _workers(status: Status) -> Result:
    for problem in (NO_WORKER, DELIVERY_STUCK):
        if problem in status.problems:
            return Result(Verdict.FAILED, problem.text, problem.fix)
    return Result(Verdict.OK, f"{status.running(Role.WORKER)} heard in the last minute.")


def _beat(status: Status) -> Result:
    for problem in (NO_SCHEDULER, CHECKS_OFF, CHECKS_STOPPED):
        if problem in status.problems:
            return Result(Verdict.FAILED, problem.text, problem.fix)
    return Result(Verdict.OK, f"The next check is at {status.next_check.at:%Y-%m-%d %H:%M %Z}.")


def _mail() -> Result:
    fix = "Set EMAIL_URL to smtp+tls://user:password@host:587, or smtp+ssl:// for port 465."
    if not settings.EMAIL_URL.startswith("smtp"):
        return Result(Verdict.NOTE, "There is no mail server, except in channels that have their own.", fix)
    step = "login" if settings.EMAIL_HOST_USER else "connection"
    try:
        with get_connection(timeout=_PATIENCE_SECONDS):
            return Result(Verdict.OK, f"{settings.EMAIL_HOST} accepts the {step}.")
    except (OSError, UnicodeError) as error:
        return Result(Verdict.FAILED, f"{settings.EMAIL_HOST}: {error}", fix)


def _base_url() -> Result:
    url = settings.BASE_URL
    fix = "Set TOCSIN_BASE_URL to the address at which people open Tocsin, and see that it is being served."
    if not settings.CONFIGURED_BASE_URL and not settings.SERVED_ADDRESS_FILE.exists():
        return Result(Verdict.FAILED, "It is not set, so links in messages lead nowhere.", fix)
    try:
        # Not the guarded client, which would refuse our own private address.
        reply = requests.get(f"{url}/healthz", timeout=_PATIENCE_SECONDS, allow_redirects=False)
    except requests.RequestException as error:
        return Result(Verdict.FAILED, f"No answer from {url}: {explain(error)}.", fix)
    if reply.status_code == 503 and "database" in reply.text:
        fix = "Start the database, and check DATABASE_URL where the web server runs."
        return Result(Verdict.FAILED, f"{url} answers, but cannot reach its database.", fix)
    if not reply.ok or "unjudged_reports" not in reply.text:
        return Result(
            Verdict.FAILED, f"{url}/healthz answers {reply.status_code}, not as a ready Tocsin.", fix
        )
    if urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1"):
        return Result(Verdict.NOTE, f"{url} answers, but its links open only on this machine.", fix)
    return Result(Verdict.OK, f"{url} answers.")
