"""The checks of `tocsin doctor`. None of them changes or sends anything."""

from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import urlsplit

import requests
from django.conf import settings
from django.core.management import CommandError
from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone

from alerts.system.broker import broker_fault
from alerts.system.models import ProcessRole
from alerts.system.problems import NO_BROKER
from alerts.system.shared_settings import differing, digests
from alerts.system.status import Status, read_status
from channels.network.errors import explain
from channels.network.sessions import on_company_network
from channels.providers.email import installation_server, smtp
from config.environment import UnknownName, unknown_names
from config.storage.keys import refuse_wrong_key
from config.storage.schema import DatabaseSchema

_PATIENCE_SECONDS = 5


class Grade(StrEnum):
    OK = "ok"
    NOTE = "note"
    FAILED = "FAIL"


class Diagnosis(NamedTuple):
    verdict: Grade
    text: str
    fix: str = ""


def examine() -> Iterator[tuple[str, Diagnosis]]:
    database = _database()
    status = read_status(timezone.now()) if database.verdict is Grade.OK else None
    yield "database", _problems_of("database", status) or database
    yield "broker", _problems_of("broker", status) or _broker()
    for part, describe in {
        "workers": _workers,
        "tasks": _tasks,
        "settings": _settings,
        "clock": _clock,
    }.items():
        if status and status.database.takes_reports:
            yield part, _problems_of(part, status) or describe(status)
        else:
            yield part, Diagnosis(Grade.NOTE, "Not checked, since that needs the database.")
    for name in unknown_names():
        yield "names", _unknown(name)
    yield "mail", _mail()
    yield "base URL", _base_url()


def _database() -> Diagnosis:
    try:
        schema = DatabaseSchema()
        schema.refuse_newer()
        refuse_wrong_key()
    except DatabaseError as error:
        fix = "Start the database, and check the host, name, user and password in DATABASE_URL."
        return Diagnosis(Grade.FAILED, str(error).splitlines()[0], fix)
    except CommandError as error:
        cause, _, fix = str(error).partition(". ")
        return Diagnosis(Grade.FAILED, f"{cause}.", fix)
    if schema.is_behind:
        return Diagnosis(Grade.FAILED, "It is empty or from an older release.", "Run `tocsin migrate`.")
    return Diagnosis(Grade.OK, f"{connection.display_name} answers, is up to date, and the key opens it.")


def _broker() -> Diagnosis:
    if not settings.REDIS_URL:
        return Diagnosis(Grade.OK, "In memory, inside `tocsin serve`.")
    if fault := broker_fault():
        return Diagnosis(Grade.FAILED, fault, NO_BROKER.fix)
    return Diagnosis(Grade.OK, "Redis answers.")


def _problems_of(part: str, status: Status | None) -> Diagnosis | None:
    if not (found := [problem for problem in status.problems if problem.part == part] if status else []):
        return None
    return Diagnosis(Grade.FAILED, " ".join(p.text for p in found), " ".join(p.fix for p in found))


def _workers(status: Status) -> Diagnosis:
    return Diagnosis(Grade.OK, f"{status.running(ProcessRole.WORKER)} heard in the last minute.")


def _tasks(status: Status) -> Diagnosis:
    return Diagnosis(Grade.OK, f"The next check is at {status.next_check.at:%Y-%m-%d %H:%M %Z}.")


def _settings(status: Status) -> Diagnosis:
    """Mail and the base URL are tried with this command's settings, which may not be the servers'."""
    ours = digests(ProcessRole.WORKER)
    if names := sorted(
        {name for process in status.processes for name in differing([ours, process.settings])}
    ):
        fix = "Run it with the same settings, so that it checks theirs."
        return Diagnosis(
            Grade.NOTE, f"This command differs from the running processes in {', '.join(names)}.", fix
        )
    return Diagnosis(Grade.OK, "No running process disagrees with another.")


def _unknown(name: UnknownName) -> Diagnosis:
    if name.nearest:
        return Diagnosis(Grade.FAILED, str(name), "Rename it or remove it, and restart every process.")
    return Diagnosis(Grade.NOTE, str(name))


def _clock(status: Status) -> Diagnosis:
    return Diagnosis(
        Grade.OK, f"It is {status.now:%Y-%m-%d %H:%M %Z}, and no process has written a later time."
    )


def _mail() -> Diagnosis:
    fix = "Set EMAIL_URL to smtp+tls://user:password@host:587, or smtp+ssl:// for port 465."
    if not settings.EMAIL_URL.startswith("smtp"):
        return Diagnosis(Grade.NOTE, "There is no mail server, except in channels that have their own.", fix)
    server = installation_server()
    if fault := smtp.login_fault(server):
        return Diagnosis(Grade.FAILED, f"{fault}.", fix)
    return Diagnosis(Grade.OK, f"{server.host} accepts the {'login' if server.username else 'connection'}.")


def _base_url() -> Diagnosis:
    url = settings.BASE_URL
    fix = "Set TOCSIN_BASE_URL to the address at which people open Tocsin, and see that it is being served."
    if not settings.CONFIGURED_BASE_URL and not settings.SERVED_ADDRESS_FILE.exists():
        return Diagnosis(Grade.FAILED, "It is not set, so links in messages lead nowhere.", fix)
    try:
        # Not the guarded client, which would refuse our own private address.
        with on_company_network(requests.Session()) as session:
            reply = session.get(f"{url}/healthz", timeout=_PATIENCE_SECONDS, allow_redirects=False)
    except requests.RequestException as error:
        return Diagnosis(Grade.FAILED, f"No answer from {url}: {explain(error)}.", fix)
    health = _health_in(reply)
    if health == "unavailable":
        fix = "Start the database, and check DATABASE_URL where the web server runs."
        return Diagnosis(Grade.FAILED, f"{url} answers, but cannot use its database.", fix)
    if health is None:
        return Diagnosis(
            Grade.FAILED, f"{url}/healthz answers {reply.status_code}, not as a ready Tocsin.", fix
        )
    if urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1"):
        return Diagnosis(Grade.NOTE, f"{url} answers, but its links open only on this machine.", fix)
    return Diagnosis(Grade.OK, f"{url} answers.")


def _health_in(reply: requests.Response) -> str | None:
    """The `status` of Tocsin's /healthz. None for another server's answer."""
    with suppress(ValueError):
        match reply.status_code, reply.json():
            case 200, {"status": str(status), "unjudged_reports": _}:
                return status
            case 503, {"status": "unavailable"}:
                return "unavailable"
    return None
