from typing import Any

from ..values import LISTS, as_number, is_truthy
from .registry import helper


@helper("eq a b", "Whether two values are the same, in type too. False when the first is missing.")
def equals(left: Any, right: Any) -> bool:
    return left is not None and isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


@helper("gt a b", "Whether the first number is greater than the second.")
def is_greater(left: Any, right: Any) -> bool:
    first, second = as_number(left), as_number(right)
    return first is not None and second is not None and first > second


@helper("and a b …", "Whether every value is true. An empty list counts as true.")
def all_hold(first: Any, *others: Any) -> bool:
    return _holds(first) and all(map(_holds, others))


@helper("or a b …", "Whether any value is true. An empty list counts as true.")
def any_holds(first: Any, *others: Any) -> bool:
    return _holds(first) or any(map(_holds, others))


@helper("not a", 'Whether the value is missing, false, "" or 0.')
def negate(value: Any) -> bool:
    return not _holds(value)


def _holds(value: Any) -> bool:
    """Unlike `if`, OpenMetadata's logic helpers take an empty list as true."""
    return isinstance(value, LISTS) or is_truthy(value)
