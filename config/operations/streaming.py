"""Long work as an answer in JSON Lines, which a client prints as they come."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import closing
from contextvars import Context, copy_context
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from django.core.management import CommandError
from django.db import connections
from django.http import StreamingHttpResponse

from config.client.server import JSON_LINES
from config.operations.terminal import Terminal

logger = logging.getLogger(__name__)

LONGEST_SILENCE = 5  # seconds; then an empty object keeps proxies from closing the connection

Work = Callable[[Terminal], None]


class _ClientTerminal:
    def __init__(self) -> None:
        self.events = SimpleQueue[dict[str, Any]]()
        self._has_left = False

    def out(self, text: str) -> None:
        self.events.put({"out": text})

    def err(self, text: str) -> None:
        self.events.put({"err": text})

    def progress(self, title: str, share: float) -> None:
        if self._has_left:
            raise KeyboardInterrupt
        self.events.put({"progress": title, "share": round(share, 4)})

    def close(self) -> None:
        self._has_left = True


def streamed(work: Work) -> StreamingHttpResponse:
    """The last line has `exit`. The work runs after the view has returned, so it takes the actor along."""
    lines = _lines(work, copy_context())
    return StreamingHttpResponse(lines, content_type=JSON_LINES, headers={"X-Accel-Buffering": "no"})


def _lines(work: Work, context: Context) -> Iterator[str]:
    with closing(_ClientTerminal()) as terminal:
        Thread(target=context.run, args=(_run, work, terminal), name="command", daemon=True).start()
        event: dict[str, Any] = {}
        while "exit" not in event:
            try:
                event = terminal.events.get(timeout=LONGEST_SILENCE)
            except Empty:
                event = {}
            yield json.dumps(event) + "\n"


def _run(work: Work, terminal: _ClientTerminal) -> None:
    ending: dict[str, Any] = {"exit": 1, "error": "The server failed. Its log has the cause."}
    try:
        work(terminal)
        ending = {"exit": 0}
    except CommandError as error:
        ending = {"exit": error.returncode, "error": str(error)}
    except Exception:
        logger.exception("A command that a client asked for has failed")
    finally:
        terminal.events.put(ending)
        connections.close_all()
