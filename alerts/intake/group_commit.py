import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from datetime import timedelta
from typing import Generic, TypeVar

T = TypeVar("T")
_LONGEST_WAIT = timedelta(milliseconds=2)


class GroupCommit(Generic[T]):
    """Requests that arrive together share one transaction. Each returns only once it is on disk.

    A commit costs more than the rest of a request, so a group waits a moment for as many requests as were
    under way during the last one. A reporter that is alone never waits.
    """

    def __init__(self, store: Callable[[Sequence[T]], None]) -> None:
        self._store = store
        self._waiting: deque[tuple[Sequence[T], Future[bool]]] = deque()
        self._storing = threading.Lock()
        self._arrival = threading.Condition()
        self._expected = 1

    def __call__(self, reports: Sequence[T]) -> None:
        if not self._stored_in_company(reports):
            self._store(reports)

    def _stored_in_company(self, reports: Sequence[T]) -> bool:
        stored: Future[bool] = Future()
        with self._arrival:
            self._waiting.append((reports, stored))
            if self._is_complete():
                self._arrival.notify()
        with self._storing:
            if not stored.done():
                with self._arrival:
                    self._arrival.wait_for(self._is_complete, _LONGEST_WAIT.total_seconds())
                group = [self._waiting.popleft() for _ in range(len(self._waiting))]
                succeeded = False
                try:
                    self._store([report for member, _ in group for report in member])
                    succeeded = True
                except Exception:
                    if len(group) == 1:
                        raise
                finally:  # after a failure each tries alone, so that it meets only an error of its own
                    self._expected = len(group) + len(self._waiting)
                    for _, outcome in group:
                        outcome.set_result(succeeded)
        return stored.result()

    def _is_complete(self) -> bool:
        return len(self._waiting) >= self._expected
