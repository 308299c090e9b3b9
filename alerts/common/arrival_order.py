"""What has just happened comes after what was reported before it, though the clock has since gone back.

Otherwise a failure would count as mended by an earlier success, and a success would mend nothing. This is
settled as a fact is stored: by the time it is judged, the clock may have been put right.
"""

from collections.abc import Callable, Collection
from datetime import datetime
from typing import Any

from django.db.models import F, Model, OuterRef, QuerySet, Subquery
from django.utils import timezone

from alerts.common.slow_clocks import SLOW_CLOCK
from deliveries.db.compiled import compiled
from deliveries.db.sql import update_rows


def order_keeper(model: type[Model]) -> Callable[[Collection[int], datetime], None]:
    """Makes a function that dates fresh facts just after their asset's latest, if that lies in the future."""

    @compiled
    def any_ahead(now: datetime) -> QuerySet[Any, Any]:
        return model._default_manager.filter(at__gt=now).order_by().values_list("at")[:1]

    def keep(ids: Collection[int], began: datetime) -> None:
        """`began` is when the request began. A fact that it only adds to keeps its place."""
        if not (ids and any_ahead(now := timezone.now())):
            return
        facts: QuerySet[Any] = model._default_manager.all()
        ahead = facts.filter(asset=OuterRef("asset"), at__gt=now).order_by("-at")
        own = facts.filter(id__among=ids, reported_at__range=(began, now))
        fresh = own.filter(at__lte=now, at__gt=F("reported_at") - SLOW_CLOCK)
        rows = fresh.order_by("at", "id").values_list("id", Subquery(ahead.values("at")[:1]))
        moved = [(pk, at + place * datetime.resolution) for place, (pk, at) in enumerate(rows, start=1) if at]
        update_rows(model, ["id", "at"], moved)

    return keep
