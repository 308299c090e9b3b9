import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")


class GroupCommit(Generic[T]):
    """Requests that arrive together share one transaction. Each returns only once it is on disk.

    Nobody waits for company: a group is whatever arrived while the one before it was being stored.
    """

    def __init__(self, store: Callable[[Sequence[T]], None]) -> None:
        self._store = store
        self._waiting: deque[tuple[Sequence[T], Future[bool]]] = deque()
        self._storing = threading.Lock()

    def __call__(self, reports: Sequence[T]) -> None:
        if not self._stored_in_company(reports):
            self._store(reports)

    def _stored_in_company(self, reports: Sequence[T]) -> bool:
        stored: Future[bool] = Future()
        self._waiting.append((reports, stored))
        with self._storing:
            if not stored.done():
                group = [self._waiting.popleft() for _ in range(len(self._waiting))]
                succeeded = False
                try:
                    self._store([report for member, _ in group for report in member])
                    succeeded = True
                except Exception:
                    if len(group) == 1:
                        raise
                finally:  # after a failure each tries alone, so that it meets only an error of its own
                    for _, outcome in group:
                        outcome.set_result(succeeded)
        return stored.result()
