from argparse import ArgumentParser
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.core.management import CommandError
from django.utils import timezone

from alerts.system.models import Pulse
from channels.encryption import key_fingerprint
from config.management.base import DatabaseCommand
from config.storage.files import private_file
from config.storage.keys import key_place, reseal


class Command(DatabaseCommand):
    help = "Change the encryption key: run with --new, restart Tocsin, then run again to re-seal secrets."

    def add_arguments(self, parser: ArgumentParser) -> None:
        step = parser.add_mutually_exclusive_group()
        step.add_argument("--new", action="store_true", help="make a key, to go before the present ones")
        step.add_argument(
            "--lost-key", action="store_true", help="adopt the present key, though it opens no stored secret"
        )

    def execute(self, *args: Any, **options: Any) -> str | None:
        self.needs_key = not options["lost_key"]
        return super().execute(*args, **options)

    def handle(self, *args: Any, new: bool, **options: Any) -> None:
        if new:
            self.add_key(Fernet.generate_key().decode())
            return
        behind = Pulse.objects.alive(timezone.now()).exclude(key=key_fingerprint())
        if names := sorted({pulse.process for pulse in behind}):
            raise CommandError(
                f"These processes use another key, and could not read the result: {', '.join(names)}. "
                "Restart them, wait a minute, and run this again."
            )
        count, unopened = reseal()
        self.stdout.write(
            f"Secrets sealed with the first key: {count:,}. The other keys in {key_place()} are now needed "
            "only for earlier backups."
        )
        for name in unopened:
            self.stdout.write(f"No key opens the {name}. Enter its settings again.")

    def add_key(self, key: str) -> None:
        if path := settings.ENCRYPTION_KEY_FILE:
            with private_file(path) as file:
                file.write(",".join([key, *settings.ENCRYPTION_KEYS]).encode())
            self.stdout.write(f"A new key is now first in {path}. Keep a copy of that file.")
        else:
            self.stdout.write(f"Put this first in TOCSIN_ENCRYPTION_KEYS, followed by a comma: {key}")
        self.stdout.write("Restart every process of Tocsin, then run `tocsin rotate_key`.")
