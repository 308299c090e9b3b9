"""Every lock that orders Tocsin's writes, in the order in which a transaction may take them.

A lock is a transaction that no other holder overlaps, in any process. It is held until the outermost
transaction ends, and not only to the end of its `with`. It may be taken again while it is held.
"""

import time
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from django.db import connection

from deliveries.db.sql import writing

_BETWEEN_TRIES = timedelta(milliseconds=2)
_ranks = count()
_held_by_transaction: WeakKeyDictionary[Any, set["DatabaseLock"]] = WeakKeyDictionary()


class DatabaseLock:
    def __init__(self, name: str) -> None:
        self.name = name
        self.rank = next(_ranks)
        self._key = zlib.crc32(name.encode())
        self._inside = ContextVar(name, default=False)

    @contextmanager
    def __call__(self) -> Iterator[None]:
        if self._inside.get():  # not merely taken earlier: undoing a savepoint gives up the locks taken in it
            with writing():
                yield
            return
        with writing():
            self._check_order()
            if connection.vendor == "postgresql":  # SQLite has one writer at a time anyway
                with connection.cursor() as cursor:
                    cursor.execute("SELECT pg_advisory_xact_lock(%s)", [self._key])
            self._inside.set(True)
            try:
                yield
            finally:
                self._inside.set(False)

    def take_if_free(self, within: timedelta) -> bool:
        """For the caller's transaction. It never queues, so it cannot deadlock and may be out of order."""
        if connection.vendor != "postgresql":
            return True
        deadline = time.monotonic() + within.total_seconds()
        with connection.cursor() as cursor:
            while not cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [self._key]).fetchone()[0]:
                if time.monotonic() > deadline:
                    return False
                time.sleep(_BETWEEN_TRIES.total_seconds())
        return True

    def _check_order(self) -> None:
        """Tests make the warning an error. In service it would turn a rare deadlock into a sure failure."""
        # As for Django's durable blocks, the transaction that wraps a test does not count.
        outermost = next(b for b in connection.atomic_blocks if not b._from_testcase)  # type: ignore[attr-defined]
        held = _held_by_transaction.setdefault(outermost, set())
        if self not in held and (later := sorted(lock.name for lock in held if lock.rank > self.rank)):
            message = f"Locks out of order, which can deadlock: {self.name} after {', '.join(later)}"
            warnings.warn(message, RuntimeWarning, stacklevel=4)
        held.add(self)


# While alerts are judged, change or are routed.
alerts_lock = DatabaseLock("alerts")
# While the states of Alertmanager's and Grafana's alerts are stored.
conditions_lock = DatabaseLock("conditions")
# While assets are created or described. Take it before storing facts, never after.
catalog_lock = DatabaseLock("catalog")
# While a link that sets a password is made or used.
password_links_lock = DatabaseLock("password links")
# From asking who the administrators are until changing one.
administrators_lock = DatabaseLock("administrators")
# While a rule, or anything that a rule names, is checked and saved.
rules_lock = DatabaseLock("rules")
# From reading a workflow's channels until saving them.
subscriptions_lock = DatabaseLock("subscriptions")
# While a person's own quiet hours are named and saved.
own_quiet_hours_lock = DatabaseLock("own quiet hours")
# While a mute is named and saved, extended or ended.
mutes_lock = DatabaseLock("mutes")
# While periodic tasks are added, or their turns taken.
tasks_lock = DatabaseLock("periodic tasks")
# For every change to notices and envelopes, and never while sending.
outbox_lock = DatabaseLock("outbox")
# While alerts are regrouped by cause.
causes_lock = DatabaseLock("causes")
