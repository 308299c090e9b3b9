"""A fresh failure that is reported after a success comes after it, whatever its reporter's clock says."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery

from deliveries.db.sql import update_rows

SLOW_CLOCK = timedelta(minutes=5)  # how far behind a clock may be


def may_be_slow(at: datetime, reported_at: datetime) -> bool:
    return reported_at - SLOW_CLOCK < at < reported_at


def move_after_successes(failures: QuerySet[Any], successes: QuerySet[Any], began: datetime) -> None:
    """Of runs, or of events. What the request that `began` then has stored shares one clock."""
    fresh = failures.filter(at__gt=began - SLOW_CLOCK, reported_at__gte=began)
    earlier = successes.filter(asset=OuterRef("asset"), at__gt=OuterRef("at"), reported_at__lt=began)
    rows = fresh.values_list("id", Subquery(earlier.order_by("-at").values("at")[:1]))
    update_rows(failures.model, ["id", "at"], [(pk, at + datetime.resolution) for pk, at in rows if at])
