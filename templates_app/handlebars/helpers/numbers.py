import math
import operator
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from ..run import Rendering
from ..values import as_number, as_text
from .registry import helper

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _round(number: float, places: float) -> float:
    """Halves go up, as on paper: 2.675 is 2.68, where Python's own rounding gives 2.67."""
    shift = max(0, int(places))
    return float(Decimal(repr(number)).scaleb(shift).to_integral_value(ROUND_HALF_UP).scaleb(-shift))


_OPERATIONS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": math.fmod,
    "round": _round,
}


@helper('math a "+" b', 'Calculates with "+", "-", "*", "/", "%", or "round" to b places. An error gives 0.')
def calculate(left: Any, sign: Any, right: Any) -> float:
    first, operation, second = as_number(left), _OPERATIONS.get(as_text(sign)), as_number(right)
    if first is None or operation is None or second is None:
        return 0
    try:
        return as_number(operation(first, second)) or 0
    except (ArithmeticError, ValueError):
        return 0


@helper("formatDate time", "Shows epoch milliseconds or ISO 8601 text as 2027-01-31 14:05:00.")
def format_date(run: Rendering, time: Any) -> str:
    milliseconds = as_number(time)
    try:
        if milliseconds is None:
            moment = datetime.fromisoformat(as_text(time))
        else:
            moment = _EPOCH + timedelta(milliseconds=milliseconds)
        local = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(run.zone)
    except (ValueError, OverflowError):
        return as_text(time)  # the reader may still make sense of it
    return local.isoformat(" ", "seconds")[:19]
