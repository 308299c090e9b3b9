"""The API of the installation on this machine, called within the process.

Whoever can open the database may do anything, so no token is asked for, and no server need be running.
"""

import getpass
import io
import os
import sys
from contextlib import suppress
from datetime import timedelta

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.handlers.wsgi import WSGIRequest
from django.core.management import CommandError
from django.db import OperationalError
from django.urls import resolve

from config.client.failure import NO_ACCESS, CommandFailedError
from config.client.place import NAME_A_SERVER
from config.client.server import Server
from config.client.transport import Response
from config.installation import missing_database, refuse_foreign_packages


class LocalServer(Server):
    def __init__(self) -> None:
        refuse_foreign_packages()
        try:
            super().__init__("", "")
            self.address = _open_installation()
        except (ImproperlyConfigured, CommandError) as error:
            raise CommandFailedError(str(error), NO_ACCESS) from None
        except OperationalError as error:
            raise CommandFailedError(f"Cannot open the database: {error}", NO_ACCESS) from None

    def exchange(
        self,
        method: str,
        path: str,
        body: bytes | None,
        headers: dict[str, str],
        timeout: timedelta,
        most_bytes: int | None,
    ) -> Response:
        from alerts.accounts.audit.actor import acting_as
        from alerts.web.api.auth import FROM_THIS_MACHINE

        route, _, query = path.partition("?")
        request = WSGIRequest(
            {
                "REQUEST_METHOD": method,
                "PATH_INFO": route,
                "QUERY_STRING": query,
                "CONTENT_TYPE": "application/json",
                "CONTENT_LENGTH": len(body or b""),
                "wsgi.input": io.BytesIO(body or b""),
                FROM_THIS_MACHINE: True,
            }
        )
        found = resolve(route)
        with acting_as(_actor()):
            answer = found.func(request, *found.args, **found.kwargs)
        return Response(answer.status_code, answer.content)


def _open_installation() -> str:
    """Returns where it is. It never makes one: an empty one would say that nothing is broken."""
    if file := missing_database():
        raise CommandError(f"There is no installation in {file}. {NAME_A_SERVER}")
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    django.setup()
    from config.management.base import DatabaseCommand
    from config.storage.schema import DatabaseSchema, database_place

    if not DatabaseSchema().applied:
        raise CommandError(f"There is no installation in {database_place()}. {NAME_A_SERVER}")
    DatabaseCommand().prepare_database()
    return str(database_place())


def _actor() -> str:
    name = " ".join(["command", *sys.argv[1:2]])
    with suppress(KeyError, OSError):  # a container's user may have no name
        name += f" ({os.environ.get('SUDO_USER') or getpass.getuser()})"
    return name
