"""Long work as an answer that is sent a piece at a time."""

from collections.abc import Callable, Iterator
from contextvars import Context, copy_context
from datetime import timedelta
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.http import StreamingHttpResponse


class Stream:
    def __init__(self, filler: str, longest_silence: timedelta) -> None:
        """`filler` ends each silence. That keeps proxies from giving up, and shows whether anyone reads."""
        self.filler, self._longest_silence = filler, longest_silence
        self._pieces = SimpleQueue[str | None]()
        self._has_left = False

    def send(self, text: str) -> None:
        self._pieces.put(text)

    def stop_if_unread(self) -> None:
        """Raises `KeyboardInterrupt`, as Ctrl-C would where the same work is done in a terminal."""
        if self._has_left:
            raise KeyboardInterrupt

    def response(self, work: Callable[[], None], content_type: str) -> StreamingHttpResponse:
        """The work runs after the view has returned, so it takes the actor along."""
        pieces = self._follow(work, copy_context())
        return StreamingHttpResponse(pieces, content_type=content_type, headers={"X-Accel-Buffering": "no"})

    def _follow(self, work: Callable[[], None], context: Context) -> Iterator[str]:
        """The request's thread only waits, so it lends the work its database connection."""
        connection = connections[DEFAULT_DB_ALIAS]
        thread = Thread(target=context.run, args=(self._run, work, connection), name="long work", daemon=True)
        connection.inc_thread_sharing()
        thread.start()
        try:
            while (piece := self._next_piece()) is not None:
                yield piece
        finally:
            self._has_left = True
            thread.join()
            connection.dec_thread_sharing()

    def _next_piece(self) -> str | None:
        try:
            return self._pieces.get(timeout=self._longest_silence.total_seconds())
        except Empty:
            return self.filler

    def _run(self, work: Callable[[], None], connection: Any) -> None:
        connections[DEFAULT_DB_ALIAS] = connection
        try:
            work()
        except KeyboardInterrupt:
            pass
        finally:
            self._pieces.put(None)
