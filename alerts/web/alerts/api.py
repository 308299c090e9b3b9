from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Case, Q, QuerySet, When
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from ninja import Path, Query, Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from alerts.accounts.roles import Permission
from alerts.common.fields import Id
from alerts.detection.expected import mark_expected
from alerts.incidents.alerts.models import Alert, State
from alerts.incidents.alerts.models.sorts import of_sorts
from alerts.incidents.causes.incidents import open_followers
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.searching import alert_mentions, carried_by, during
from alerts.routing.raising import acknowledge
from alerts.routing.source import describe
from alerts.web.api.answers import listed
from alerts.web.api.auth import Requires, token_of
from alerts.web.api.errors import REFUSALS, Refusal
from alerts.web.api.filters import Ids, Names, ProblemFilter, one_of
from alerts.web.api.paging import Page
from alerts.web.incidents.answers import IncidentAsset, assets_shown
from alerts.web.incidents.work import Note
from channels.message import RunInfo, Severity

router = Router(tags=["Alerts"])


class AlertFilter(ProblemFilter):
    caused_by: Ids = Field([], description="Those that follow from these alerts.")
    cause: Ids = Field([], description="Those of the incidents that follow from these incidents.")
    incident: Ids = []
    message: Names = Field([], description="Those that these messages carried.")

    def spans_environments(self) -> bool:
        return bool(self.asset or self.caused_by or self.cause or self.incident or self.message)


class StoredAlert(BaseModel):
    id: int
    incident_id: int | None = Field(description="An informational alert has none.")
    kind: str
    severity: Severity
    state: State
    title: str
    summary: str
    url: str
    asset: IncidentAsset
    run: RunInfo | None
    details: dict[str, Any]
    caused_by: int | None
    occurred_at: datetime
    raised_at: datetime
    acknowledged_at: datetime | None
    acknowledged_by: str
    note: str
    resolved_at: datetime | None


# The column of each. The rest is as a message has it.
_OWN = {name: name for name in ("id", "incident_id", "summary", "note", "resolved_at")} | {
    "acknowledged_at": "taken_at"
}


class Remark(BaseModel):
    note: Note = ""


class Acknowledgement(Remark):
    followers: bool = Field(False, description="Also acknowledge the open alerts that these caused.")


class Acknowledgements(Acknowledgement):
    ids: list[Id] = Field(max_length=5_000)


@router.get("/alerts", auth=Requires(Permission.READ), response={200: Page[StoredAlert], **REFUSALS})
def list_alerts(request: HttpRequest, query: Query[AlertFilter]) -> HttpResponse:
    """Alerts, newest first."""
    if query.caused_by or query.cause:
        regroup()
    alerts = Alert.objects.filter(
        of_sorts(query.severity, query.kind),
        one_of(state=query.state, incident=query.incident),
        one_of(link__cause=query.caused_by, incident__following__cause=query.cause),
        during("occurred_at", "occurred_at", query.since, query.until),
        alert_mentions(query.q) if query.q else Q(),
        carried_by(query.message) if query.message else Q(),
    )
    found, cursor = query.page(_own_columns(alerts))
    return listed(_presented(found), cursor)


@router.post(
    "/alerts/acknowledge",
    auth=Requires(Permission.ACKNOWLEDGE_ALERTS),
    response={200: Page[StoredAlert], **REFUSALS},
)
def acknowledge_many(request: HttpRequest, body: Acknowledgements) -> HttpResponse:
    """Acknowledge several alerts: all of them, or none if one does not exist."""
    return listed(_acknowledged(request, body.ids, body), None)


@router.get("/alerts/{id}", auth=Requires(Permission.READ), response={200: StoredAlert, **REFUSALS})
def get_alert(request: HttpRequest, id: Path[Id]) -> StoredAlert:
    return StoredAlert(**_presented(_existing([id]))[0])


@router.post(
    "/alerts/{id}/acknowledge",
    auth=Requires(Permission.ACKNOWLEDGE_ALERTS),
    response={200: StoredAlert, **REFUSALS},
)
def acknowledge_one(request: HttpRequest, id: Path[Id], body: Acknowledgement | None = None) -> StoredAlert:
    """Take the alert out of every message not yet sent. Doing so twice changes nothing."""
    return StoredAlert(**_acknowledged(request, [id], body or Acknowledgement(followers=False))[0])


@router.post(
    "/alerts/{id}/expected",
    auth=Requires(Permission.ACKNOWLEDGE_ALERTS),
    response={200: StoredAlert, 409: Refusal, **REFUSALS},
)
def mark_as_expected(request: HttpRequest, id: Path[Id], body: Remark | None = None) -> StoredAlert:
    """Teach the monitor or detector that raised it, and resolve it. Doing so twice changes nothing."""
    _existing([id])
    try:
        mark_expected(id, f"token {token_of(request).name}", body.note if body else "")
    except ValidationError as error:
        raise HttpError(409, error.messages[0]) from None
    return StoredAlert(**_presented(_existing([id]))[0])


def _acknowledged(request: HttpRequest, ids: list[int], body: Acknowledgement) -> list[dict[str, Any]]:
    _existing(ids)
    followers = open_followers(ids) if body.followers else []
    acknowledge([*ids, *followers], by=f"token {token_of(request).name}", note=body.note)
    return _presented(_existing(ids))


def _existing(ids: list[int]) -> list[Any]:
    alerts = list(_own_columns(Alert.objects.filter(id__among=ids)))
    if missing := set(ids) - {alert.id for alert in alerts}:
        raise HttpError(404, f"There is no alert {min(missing)}")
    return alerts


def _own_columns(alerts: QuerySet[Alert]) -> QuerySet[Any]:
    """One that its incident's acknowledgement covers reads as acknowledged, until that is undone."""
    covered_at = Case(When(~Q(state=State.OPEN), then="covered_at"))
    taken = alerts.annotate(taken_at=Coalesce("acknowledged_at", covered_at))
    return taken.values_list(*_OWN.values(), named=True)


def _presented(alerts: Sequence[Any]) -> list[dict[str, Any]]:
    items, names = describe([alert.id for alert in alerts]), list(StoredAlert.model_fields)
    assets = assets_shown({item.asset.id for item in items.values()})
    return [
        {name: getattr(alert, _OWN[name]) if name in _OWN else getattr(item, name) for name in names}
        | {"asset": assets[item.asset.id]}
        for alert in alerts
        if (item := items.get(alert.id)) and item.asset.id in assets
    ]
