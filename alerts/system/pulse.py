"""Each process says that it is alive, through the database, which needs no broker."""

import os
import socket
from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from alerts.repeating import keep_doing
from alerts.system.models import Pulse, Role
from channels.encryption import key_fingerprint
from deliveries.sql import upsert_rows, writing

INTERVAL = timedelta(seconds=10)


def pulse(role: Role) -> None:
    row = (role.value, f"{socket.gethostname()}:{os.getpid()}", timezone.now(), key_fingerprint())
    with writing():
        upsert_rows(Pulse, ["role", "process", "at", "key"], [row], key_fields=2)


def keep_pulsing(role: Role, then: Callable[[], None] = lambda: None) -> None:
    def once() -> None:
        try:
            pulse(role)
        finally:  # a database on a full disk can still be read
            then()

    keep_doing(f"{role} pulse", once, INTERVAL)
