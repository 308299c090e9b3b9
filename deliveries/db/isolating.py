"""Keeping one item that breaks Tocsin from holding up the rest of its batch."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from django.db import InterfaceError, OperationalError, connection, transaction

T = TypeVar("T")
R = TypeVar("R")


def savepoint() -> AbstractContextManager[object]:
    """Inside a transaction, undoes what a failing block wrote. Outside one, it begins none."""
    return transaction.atomic() if connection.in_atomic_block else nullcontext()


def halves(items: Sequence[T]) -> list[Sequence[T]]:
    middle = len(items) // 2
    return [half for half in (items[:middle], items[middle:]) if half]


def isolating(
    work: Callable[[Sequence[T]], R], items: Sequence[T], on_broken: Callable[[T, Exception], object]
) -> list[R]:
    """What `work` returns for all the items or, if it raises, for their halves, until the broken are alone.

    Inside a transaction, what a failed call wrote is undone.
    """
    if not items:
        return []
    try:
        with savepoint():
            return [work(items)]
    except (OperationalError, InterfaceError):
        raise  # an outage of the database says nothing about the items
    except Exception as error:
        if len(items) == 1:
            on_broken(items[0], error)
            return []
    return [result for half in halves(items) for result in isolating(work, half, on_broken)]
