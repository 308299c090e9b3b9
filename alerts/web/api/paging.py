"""Keyset paging, newest first: a page costs the same however deep it is."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Generic, TypeVar

from django.db.models import Q, QuerySet
from pydantic import BaseModel, Field

T = TypeVar("T")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=5_000)
    cursor: str | None = Field(
        None, pattern=r"^[0-9]{1,18}(-[0-9]{1,17})?$", description="The last answer's `next`."
    )


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None


def page_of(rows: QuerySet[Any], paging: Paging, by_time: str | None = None) -> tuple[list[Any], str | None]:
    """One page and the next one's cursor, in the order of ids or of the named time field.

    The rows are instances, or named tuples that have `id` and that field.
    """
    found = list(from_cursor(rows, paging, by_time)[: paging.limit + 1])
    if len(found) <= paging.limit:
        return found, None
    last = found[-2]
    cursor = f"{last.id}-{(getattr(last, by_time) - _EPOCH) // _MICROSECOND}" if by_time else str(last.id)
    return found[:-1], cursor


def slice_of(items: Sequence[T], paging: Paging) -> tuple[Sequence[T], str | None]:
    """For a list that is worked out whole. Its cursor is a place in it."""
    start = int((paging.cursor or "0").partition("-")[0])
    end = start + paging.limit
    return items[start:end], str(end) if end < len(items) else None


def from_cursor(rows: QuerySet[Any], paging: Paging, by_time: str | None) -> QuerySet[Any]:
    if paging.cursor:
        last_id, _, microseconds = paging.cursor.partition("-")
        if by_time:
            last_time = _EPOCH + int(microseconds or 0) * _MICROSECOND
            rows = rows.filter(
                Q(**{f"{by_time}__lt": last_time}) | Q(id__lt=last_id), **{f"{by_time}__lte": last_time}
            )
        else:
            rows = rows.filter(id__lt=last_id)
    return rows.order_by(*([f"-{by_time}"] if by_time else []), "-id")
