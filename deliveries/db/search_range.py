"""A search for text reads row after row, so one request looks only so far back.

A page looks a short way and appears at once. If that did not fill it, it says how far it looked, and asks
htmx for itself again, which looks a long way. Its link to older rows goes on from where that stopped.
"""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

SHORT = 10_000
LONG = 1_000_000


def end_of_search(request: HttpRequest, rows: QuerySet[Any], field: str) -> Any:
    """The least value of an indexed field that this request looks at, or None if it looks at every row."""
    length = LONG if "HX-Request" in request.headers else SHORT
    return next(iter(rows.order_by(f"-{field}").values_list(field, flat=True)[length : length + 1]), None)
