"""Web server, Celery worker and beat in one process."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import waitress
from celery import beat
from celery.app.trace import setup_worker_optimizations
from django.conf import settings

from config.celery import app
from deliveries.tasks import courier

logger = logging.getLogger(__name__)

WEB_THREADS = 8
# Enough for a request in flight to reach its deadline, so that stopping repeats no message.
STOP_PATIENCE = timedelta(seconds=30)


class Embedded:
    def __init__(self, host: str, port: int) -> None:
        """Takes the port at once, raising OSError if it cannot be had."""
        from config.wsgi import application

        self._web: Any = waitress.create_server(
            application,
            host=host,
            port=port,
            threads=WEB_THREADS,
            ident="Tocsin",
            clear_untrusted_proxy_headers=False,  # `alerts.accounts.proxies` decides whom to believe
            connection_limit=1_000,
            asyncore_use_poll=True,
            # Above our own limit, whose refusal says what the limit is.
            max_request_body_size=4 * settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        )

    @property
    def port(self) -> int:
        return int(getattr(self._web, "effective_port", None) or self._web.effective_listen[0][1])

    def run(self, when_ready: Callable[[], None]) -> None:
        """Serve until told to stop. If a part dies, exit with an error rather than go on half working."""
        # Not an Event: a handler interrupts this very thread, which may be holding the Event's lock.
        received: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: received.append(number))

        parts = [self._start_worker(), self._start_beat(), _started("web", self._web.run)]
        when_ready()
        while not received and all(part.is_alive() for part in parts):
            time.sleep(0.2)
        dead = [part.name for part in parts if not part.is_alive()]
        if dead:
            logger.critical("Stopping, because the %s thread died.", " and ".join(dead))
        # A second Ctrl-C means "now". A second SIGTERM is usually a wrapper passing on its own.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        courier.stop()
        courier.wait_until_idle(STOP_PATIENCE)
        # Everything is in the database, and Celery's own shutdown would only add a wait.
        os._exit(1 if dead else 0)

    @staticmethod
    def _start_worker() -> threading.Thread:
        app.loader.import_default_modules()
        setup_worker_optimizations(app)
        worker = app.WorkController(without_gossip=True, without_heartbeat=True, without_mingle=True)
        return _started("worker", worker.start)

    @staticmethod
    def _start_beat() -> threading.Thread:
        # Unlike `celery beat`, this ignores the configured scheduler unless it is named.
        thread: Any = beat.EmbeddedService(app, thread=True, scheduler_cls=app.conf.beat_scheduler)
        thread.start()
        return thread  # type: ignore[no-any-return]


def _started(name: str, target: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread
