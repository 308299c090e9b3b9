"""Each process says that it is alive, through the database, which needs no broker."""

import threading
from datetime import timedelta

from django.db import Error as DatabaseError
from django.utils import timezone

from alerts.common.process import process_name
from alerts.common.repeating import keep_doing
from alerts.system.broker import broker_fault
from alerts.system.models import ProcessRole, Pulse
from alerts.system.shared_settings import digests
from channels.encryption import key_fingerprint
from deliveries.db.sql import insert_rows, writing

INTERVAL = timedelta(seconds=10)
# Set while this process's pulse cannot be stored, as on a full disk, which can still be read.
refused = threading.Event()

_RENEWED = ["at", "key", "settings", "reaches_broker"]
_RENEW = "(role, process) DO UPDATE SET " + ", ".join(f'"{name}" = excluded."{name}"' for name in _RENEWED)


def pulse(role: ProcessRole) -> None:
    reaches_broker, process = not broker_fault(), process_name()
    with writing():
        now = timezone.now()
        row = (role.value, process, now, now, key_fingerprint(), digests(role), reaches_broker)
        insert_rows(Pulse, ["role", "process", "started_at", *_RENEWED], [row], on_conflict=_RENEW)


def keep_pulsing(role: ProcessRole) -> None:
    def once() -> None:
        try:
            pulse(role)
        except DatabaseError:
            refused.set()
            raise
        refused.clear()

    keep_doing(f"{role} pulse", once, INTERVAL)
