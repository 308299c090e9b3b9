from collections import defaultdict
from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Path, Router
from ninja.errors import HttpError
from pydantic import BaseModel, ConfigDict, Field

from alerts.accounts.roles import Permission
from alerts.common.durations import spell_duration
from alerts.common.fields import Id, OptionalName
from alerts.detection.tables.configure import save_limits
from alerts.detection.tables.models import Limits, Measure, Reading
from alerts.detection.tables.tables import NewReading, limits_of
from alerts.facts.catalog.models import Asset, AssetType
from alerts.insight.monitors import Status, standings_of
from alerts.web.api.answers import listed
from alerts.web.api.auth import Requires
from alerts.web.api.errors import REFUSALS, ensure_valid
from alerts.web.api.filters import Words
from alerts.web.api.paging import Page
from alerts.web.monitors.forms import LimitsForm
from deliveries.db.locks import alerts_lock

router = Router(tags=["Assets"])


class TableLimits(BaseModel):
    """In a change, what is left out stays, and null removes a limit."""

    model_config = ConfigDict(extra="forbid")

    freshness: OptionalName | None = Field(None, description="Such as `26h`.")
    min_rows: int | None = None
    watch_metrics: Words = Field([], description="Names or patterns.")
    holidays: Words = []
    timezone: OptionalName = ""


class StoredReading(BaseModel):
    at: datetime
    value: float = Field(description="For freshness, the seconds since the load before.")
    low: float | None
    high: float | None
    direction: str = Field(description="`down` or `up`, if it was outside its band.")
    is_increment: bool = Field(description="The value is what a growing table's count gained.")
    accepted: bool


class StoredMonitor(BaseModel):
    id: int
    source: str
    measure: Measure
    label: str
    status: Status
    sentence: str
    alert_id: int | None
    readings: list[StoredReading] = Field(description="Oldest first.")


_READERS = Requires(Permission.READ)


@router.get("/assets/{id}/monitors", auth=_READERS, response={200: Page[StoredMonitor], **REFUSALS})
def list_monitors(request: HttpRequest, id: Path[Id]) -> HttpResponse:
    """A table's monitors, each with its recent loads and the bands that applied to them."""
    _ensure_table(id)
    readings = defaultdict(list)
    for row in (
        Reading.objects.filter(monitor__asset=id).order_by("at").values("monitor", *NewReading._fields)
    ):
        readings[row.pop("monitor")].append(row)
    return listed([one._asdict() | {"readings": readings[one.id]} for one in standings_of(id)], None)


@router.get("/assets/{id}/limits", auth=_READERS, response={200: TableLimits, **REFUSALS})
def get_limits(request: HttpRequest, id: Path[Id]) -> TableLimits:
    """What is set for a table's monitors."""
    _ensure_table(id)
    return TableLimits(**_spelt(limits_of([id])[id]))


@router.patch(
    "/assets/{id}/limits",
    auth=Requires(Permission.MANAGE_WORKFLOW_ALERTS),
    response={200: TableLimits, **REFUSALS},
)
def change_limits(request: HttpRequest, id: Path[Id], body: TableLimits) -> TableLimits:
    """Set fixed limits, which replace what a table's monitors have learnt."""
    _ensure_table(id)
    with alerts_lock():
        wanted = _spelt(limits_of([id])[id]) | body.model_dump(exclude_unset=True)
        if (form := LimitsForm(wanted | {"watch_metrics": "\n".join(wanted["watch_metrics"])})).is_valid():
            save_limits({id: Limits(**form.cleaned_data)})
    ensure_valid(form)
    return TableLimits(**_spelt(limits_of([id])[id]))


def _ensure_table(pk: int) -> None:
    if not Asset.objects.filter(pk=pk, type=AssetType.TABLE).exists():
        raise HttpError(404, f"There is no table {pk}")


def _spelt(limits: Limits) -> dict[str, Any]:
    return limits._asdict() | {"freshness": spell_duration(limits.freshness) if limits.freshness else None}
