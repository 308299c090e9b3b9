"""What has just happened comes after what was reported before it, though the clock has since gone back.

Otherwise a failure would count as mended by an earlier success, and a success would mend nothing.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from alerts.common.slow_clocks import SLOW_CLOCK
from alerts.facts.events.models import Event
from alerts.facts.workflows.models import Run
from deliveries.db.compiled import compiled
from deliveries.db.sql import update_rows

_MODELS: dict[str, type[Run | Event]] = {"run": Run, "event": Event}


def keep_arrival_order(kind: str, ids: Collection[int]) -> None:
    """Dates these facts just after their asset's latest, where that lies in the future."""
    now = timezone.now()
    if not (model := _MODELS.get(kind)) or not _any_ahead(now):
        return
    # Not those that came later and wait their turn, which a host with a faster clock also dates ahead.
    before = Q(id__lt=OuterRef("id"))
    if model is Run:  # a run keeps its id when its end is reported, so those judged already count too
        before |= Q(at__lte=F("asset__latest__at"))
    ahead = model.objects.filter(before, asset=OuterRef("asset"), at__gt=now).order_by("-at")
    fresh = model.objects.filter(id__among=ids, at__lte=now, at__gt=F("reported_at") - SLOW_CLOCK)
    rows = fresh.order_by("at", "id").values_list("id", Subquery(ahead.values("at")[:1]))
    moved = [(pk, at + place * datetime.resolution) for place, (pk, at) in enumerate(rows, start=1) if at]
    update_rows(model, ["id", "at"], moved)


@compiled
def _any_ahead(now: datetime) -> QuerySet[Any, Any]:
    runs, events = (model.objects.filter(at__gt=now).order_by().values_list("at") for model in (Run, Event))
    return runs.union(events, all=True)[:1]
