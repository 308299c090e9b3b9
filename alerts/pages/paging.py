from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.http import HttpRequest
from pydantic import ValidationError

from alerts.api.paging import Paging, page_of


class KeysetPage(NamedTuple):
    rows: list[Any]
    next: str | None


def keyset_page(
    request: HttpRequest, rows: QuerySet[Any], by_time: str | None = None, size: int = 50
) -> KeysetPage:
    """The rows after `?cursor=`, newest first. A damaged cursor gives the first page."""
    try:
        return KeysetPage(
            *page_of(rows, Paging(limit=size, cursor=request.GET.get("cursor") or None), by_time)
        )
    except (ValidationError, OverflowError):
        return KeysetPage(*page_of(rows, Paging(limit=size, cursor=None), by_time))
