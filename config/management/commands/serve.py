import os
import sys
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from alerts.accounts.first_admin import administrator_exists, setup_link
from config.embedded import Embedded
from config.logs import log_format
from config.management.base import DatabaseCommand
from config.storage.files import private_file
from config.storage.startup import patiently


class Command(DatabaseCommand):
    help = "Migrate, then serve. Without REDIS_URL, the worker runs in the same process."
    migrates_shared_database = True
    installs_on_purpose = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)

    def prepare_database(self) -> None:
        patiently(super().prepare_database)

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        if settings.REDIS_URL:
            self.note_address(host, port)
            self.greet()
            self.say("Workers run apart: `celery -A config worker`.")
            bind = f"{_bracketed(host)}:{port}"
            os.execv(
                sys.executable, [sys.executable, "-m", "gunicorn", "-c", "python:config.gunicorn", "-b", bind]
            )
        if self.has_migrated and os.name == "posix":  # start afresh, or keep the 13 MB that it took
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
        try:
            server = Embedded(host, port)
        except (OSError, ValueError) as error:
            raise CommandError(
                f"Cannot listen on {host}:{port}: {error}. Choose another with --port."
            ) from error
        self.note_address(host, server.port)
        server.run(when_ready=self.greet)

    @staticmethod
    def note_address(host: str, port: int) -> None:
        served = f"http://{'127.0.0.1' if host in ('0.0.0.0', '::') else _bracketed(host)}:{port}"
        patiently(lambda: _store_address(served))
        settings.BASE_URL = settings.CONFIGURED_BASE_URL or served

    def greet(self) -> None:
        self.say(f"Tocsin is at {settings.BASE_URL}, with its data folder in {settings.HOME}")
        if not patiently(administrator_exists):
            link = "run `tocsin setup_link`" if _writes_to_a_log() else setup_link()
            self.say(f"Create the first administrator: {link}")

    def say(self, line: str) -> None:
        with suppress(OSError):  # our output may be a file on a full disk
            self.stdout.write(line)
            self.stdout.flush()


def _store_address(address: str) -> None:
    path = settings.SERVED_ADDRESS_FILE
    if not path.exists() or path.read_text() != address:
        with private_file(path) as file:
            file.write(address.encode())


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _writes_to_a_log() -> bool:
    """Whether systemd or a log collector reads our output, and not a person."""
    return not sys.stdout.isatty() and (log_format() == "json" or "JOURNAL_STREAM" in os.environ)
