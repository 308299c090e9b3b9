"""What has been stored since someone began to connect a tool."""

from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Max

from alerts.facts.catalog.models import Asset
from alerts.facts.events.models import Event
from alerts.facts.services.models import Condition
from alerts.facts.workflows.models import Run

SHOWN = 5


class NewestIds(NamedTuple):
    """The newest ids at one moment. They spare a search of the whole history by an unindexed time."""

    run: int
    event: int
    condition: int

    @classmethod
    def now(cls) -> "NewestIds":
        return cls(
            *(model.objects.aggregate(last=Max("id"))["last"] or 0 for model in (Run, Event, Condition))
        )


class SeenReport(NamedTuple):
    at: datetime
    asset: Asset
    what: str
    status: str


def arrivals_after(
    mark: NewestIds, since: datetime, token: str | None = None, **of_source: Any
) -> list[SeenReport]:
    """The first few that came with the token of this name, or with none.

    `of_source` are lookups on a source's name, such as `startswith="dbt"`.
    """

    def first(rows: Any, source_field: str) -> Any:
        conditions = {f"{source_field}__{lookup}": value for lookup, value in of_source.items()}
        return rows.filter(token=token, **conditions).select_related("asset").order_by("id")[:SHOWN]

    runs = first(Run.objects.filter(id__gt=mark.run, reported_at__gte=since), "asset__source")
    events = first(Event.objects.filter(id__gt=mark.event, reported_at__gte=since), "source")
    conditions = first(
        Condition.objects.filter(id__gt=mark.condition, changed_at__gte=since), "asset__source"
    )
    found = [
        *(SeenReport(run.reported_at, run.asset, str(run), run.status) for run in runs),
        *(SeenReport(e.reported_at, e.asset, e.get_type_display().capitalize(), e.status) for e in events),
        *(SeenReport(c.changed_at, c.asset, c.title, c.severity) for c in conditions),
    ]
    return sorted(found, key=lambda arrival: arrival.at)[:SHOWN]
