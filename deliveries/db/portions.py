"""Long work as a series of short transactions, so that other work can go between.

What an item costs is known only once it is under way: one failure may be queued for nobody, or for a
thousand. So the code that makes rows says what it spends, and a portion that runs far over is undone.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from deliveries.db.isolating import savepoint

FACT, NOTICE, ALERT = 1, 3, 6  # what each costs, in about 10 microseconds
ALLOWANCE = 30_000
_LEEWAY = 2


class _Overspent(BaseException):
    """No `Exception`, so that nothing takes it for the fault of an item."""


@dataclass(slots=True)
class _Purse:
    can_shrink: bool
    spent: int = 0


_purse: ContextVar[_Purse | None] = ContextVar("purse", default=None)


def spend(cost: int) -> None:
    """Call it before the work, where that can be done."""
    if purse := _purse.get():
        purse.spent += cost
        if purse.can_shrink and purse.spent > _LEEWAY * ALLOWANCE:
            raise _Overspent


class Portions:
    """Learns how many items make a portion."""

    def __init__(self, first: int, most: int) -> None:
        self.size, self._most = first, most

    def attempt(self, work: Callable[[], object], items: int) -> bool:
        """`work` is a whole transaction. If that was undone, try again with `size` items."""
        before = _purse.set(purse := _Purse(can_shrink=items > 1))
        try:
            with savepoint():
                work()
        except _Overspent:
            return False
        finally:
            _purse.reset(before)
            self.size = max(1, min(self._most, items * ALLOWANCE // max(1, purse.spent)))
        return True
