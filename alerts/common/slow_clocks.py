"""A fresh failure that is reported after a success comes after it, whatever its reporter's clock says."""

from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Model, OuterRef, QuerySet, Subquery
from django.db.models.lookups import IsNull

from deliveries.db.compiled import compiled
from deliveries.db.sql import update_rows

SLOW_CLOCK = timedelta(minutes=5)  # how far behind a clock may be


def may_be_slow(at: datetime, reported_at: datetime) -> bool:
    return reported_at - SLOW_CLOCK < at < reported_at


def mover(
    model: type[Model], failures: Callable[[], QuerySet[Any]], successes: Callable[[], QuerySet[Any]]
) -> Callable[[Collection[int], datetime], None]:
    """Makes a function that dates each fresh failure just after a success that was reported before it."""

    @compiled
    def overtaken(ids: Collection[int], since: datetime, began: datetime) -> QuerySet[Any, Any]:
        fresh = failures().filter(id__among=ids, at__gt=since, reported_at__gte=began)
        earlier = successes().filter(asset=OuterRef("asset"), at__gt=OuterRef("at"), reported_at__lt=began)
        success_at = Subquery(earlier.order_by("-at").values("at")[:1])
        # Most failures have no such success, which spares the database the other conditions.
        return fresh.filter(IsNull(success_at, False)).values_list("id", success_at)

    def move(ids: Collection[int], began: datetime) -> None:
        """`began` is when the request began. Its own successes do not count, since they share its clock."""
        rows = overtaken(ids, began - SLOW_CLOCK, began)
        update_rows(model, ["id", "at"], [(pk, at + datetime.resolution) for pk, at in rows])

    return move
