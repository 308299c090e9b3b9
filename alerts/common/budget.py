"""What reading one request may cost. Each list has a limit, but those of nested lists multiply."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BeforeValidator

MAX_ITEMS = 5_000  # reports in one request
MAX_ENTRIES = 200_000  # of all its lists together
# Cleaning text costs far more than checking fields, so any more than this waits until the rest is valid.
_TEXT_CLEANED_AT_ONCE = 1_000_000  # characters

T = TypeVar("T")


class TooManyEntriesError(Exception):
    """It is not a `ValueError`, because pydantic would note that and go on validating."""


@dataclass(slots=True)
class _Spent:
    entries: float = 0
    text: int = 0


_spent: ContextVar[_Spent | None] = ContextVar("spent", default=None)


def within_budget(validate: Callable[[Any], T], document: Any) -> T:
    spent = _Spent()
    before = _spent.set(spent)
    try:
        result = validate(document)
    finally:
        _spent.reset(before)
    if spent.entries > MAX_ENTRIES:  # a list that omits its bad entries swallows any exception
        raise TooManyEntriesError
    return validate(document) if spent.text > _TEXT_CLEANED_AT_ONCE else result


def count_entries(entries: T, weight: float = 1) -> T:
    if (spent := _spent.get()) and isinstance(entries, list | dict):
        spent.entries += weight * len(entries)
        if spent.entries > MAX_ENTRIES:
            raise TooManyEntriesError
    return entries


# For a list whose entries take some work each. They are counted before any is read.
COUNTED = BeforeValidator(lambda entries: count_entries(entries))
HALF_COUNTED = BeforeValidator(lambda entries: count_entries(entries, 0.5))


def cleaning_must_wait(text: str) -> bool:
    """If so, the result is thrown away, and the document is read again once it is known to be valid."""
    if not (spent := _spent.get()):
        return False
    spent.text += len(text)
    return spent.text > _TEXT_CLEANED_AT_ONCE
