from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import cache
from typing import Any, Literal

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from ninja import Path, Query, Router
from pydantic import BaseModel, ConfigDict, Field

from alerts.accounts.roles import Permission
from alerts.common.fields import Id, Name
from alerts.detection.expectations.configure import save_terms
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import RunStatus, WorkflowStatus
from alerts.insight.workflow_status import Status, Trouble, status_conditions, status_of, troubles
from alerts.routing.rotations.models import Rotation
from alerts.routing.rules.spec import Addresses
from alerts.routing.workflows.subscriptions import (
    ON_CALL,
    Choice,
    add_channels,
    choices_of,
    remove_channels,
    save_choices,
)
from alerts.web.api.answers import listed
from alerts.web.api.auth import Requires
from alerts.web.api.errors import REFUSALS, refusal
from alerts.web.api.filters import any_of
from alerts.web.api.paging import Page, page_of
from alerts.web.assets.answers import CatalogFilter, StoredAsset, presented, stored
from alerts.web.assets.api import existing
from alerts.web.expectations.answers import Expectations, presented_expectations
from alerts.web.workflows.views.filters import with_alerts
from channels.models import Channel

router = Router(tags=["Workflows"])
# Every role that may read has this too, and a workflow's answer names its channels.
_READERS, _MANAGER = Requires(Permission.VIEW_NOTIFICATIONS), Requires(Permission.MANAGE_WORKFLOW_ALERTS)


class WorkflowFilter(CatalogFilter):
    status: list[Status] = Field([], description="As its card shows it.")
    alerts_only: bool = Field(False, description="Only those whose failure someone would hear of.")


class LatestRun(BaseModel):
    id: int
    run_id: str
    status: RunStatus
    at: datetime


class PickedChannel(BaseModel):
    model_config = ConfigDict(extra="forbid")

    channel: Name
    recipients: Addresses = Field([], description="For an email channel: the addresses of users.")


class PickedRotation(BaseModel):
    on_call: str


class Picked(PickedChannel):
    """A channel, or a rotation."""

    channel: Name | None = None  # type: ignore[assignment]
    on_call: Name | None = Field(None, description="A rotation: whoever is on call in it.")


class StoredWorkflow(StoredAsset):
    status: Status = Field(
        description="By its latest run, unless it is `failing` for a missed run or a CRITICAL entity, or a "
        "`warning` for a WARNING one."
    )
    missed_run: bool = Field(description="The alert of a missed run is unresolved.")
    pattern_status: Literal["WARNING", "CRITICAL"] | None = Field(description="Of its gravest entity.")
    latest_run: LatestRun | None
    alerts: list[PickedChannel | PickedRotation] = Field(
        description="The channels and rotations picked for it. Rules may name others."
    )
    expectations: Expectations = Field(description="What people have set.")


class Alerts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    alerts: list[Picked] = Field(max_length=1_000)

    def choice(self) -> Choice:
        ids = dict(Channel.objects.values_list("name", "id"))
        rotations = cache(lambda: set(Rotation.objects.values_list("name", flat=True)))
        choice: dict[int, list[str]] = {}
        for picked in self.alerts:
            if picked.on_call and not (picked.channel or picked.recipients):
                if picked.on_call not in rotations():
                    raise refusal("alerts", f'There is no rotation "{picked.on_call}"')
                choice.setdefault(ON_CALL, []).append(picked.on_call)
            elif picked.on_call or not picked.channel:
                raise refusal("alerts", "Each item has either a channel, with its recipients, or on_call")
            elif picked.channel not in ids:
                raise refusal("alerts", f'There is no channel "{picked.channel}"')
            else:
                choice.setdefault(ids[picked.channel], []).extend(picked.recipients)
        return choice


class AlertsOfMany(Alerts):
    ids: list[Id] = Field(max_length=5_000)


_ONE, _MANY = {200: StoredWorkflow, **REFUSALS}, {200: Page[StoredWorkflow], **REFUSALS}


@router.get("/workflows", auth=_READERS, response=_MANY)
def list_workflows(request: HttpRequest, query: Query[WorkflowFilter]) -> HttpResponse:
    """Workflows, newest first, each with its latest run and its channels."""
    conditions = status_conditions() if query.status else {}
    workflows = query.assets().workflows().filter(any_of(conditions[key] for key in query.status))
    found, cursor = page_of(stored(with_alerts(workflows) if query.alerts_only else workflows), query)
    return listed(_presented(found), cursor)


@router.post("/workflows/alerts/add", auth=_MANAGER, response=_MANY)
def add_workflow_alerts(request: HttpRequest, body: AlertsOfMany) -> HttpResponse:
    """Each workflow keeps the channels and recipients that it has."""
    return listed(_changed(body.ids, lambda: add_channels(body.ids, body.choice())), None)


@router.post("/workflows/alerts/remove", auth=_MANAGER, response=_MANY)
def remove_workflow_alerts(request: HttpRequest, body: AlertsOfMany) -> HttpResponse:
    """Remove these channels, with all their recipients, and these rotations."""
    if any(picked.recipients for picked in body.alerts):
        raise refusal("alerts", "This removes whole channels, so it takes no recipients")
    return listed(_changed(body.ids, lambda: remove_channels(body.ids, body.choice())), None)


@router.get("/workflows/{id}", auth=_READERS, response=_ONE)
def get_workflow(request: HttpRequest, id: Path[Id]) -> StoredWorkflow:
    return StoredWorkflow(**_presented(existing(Asset.objects.workflows(), [id], "workflow"))[0])


@router.put("/workflows/{id}/alerts", auth=_MANAGER, response=_ONE)
def replace_workflow_alerts(request: HttpRequest, id: Path[Id], body: Alerts) -> StoredWorkflow:
    """Give a workflow, or a service, exactly these channels, recipients and rotations. Others go."""
    return StoredWorkflow(**_changed([id], lambda: save_choices({id: body.choice()}))[0])


@router.put("/workflows/{id}/expectations", auth=_MANAGER, response=_ONE)
def replace_workflow_expectations(request: HttpRequest, id: Path[Id], body: Expectations) -> StoredWorkflow:
    """Expect exactly this of its runs. What is left out takes its default."""
    rows = existing(Asset.objects.workflows(), [id], "workflow")
    save_terms({id: body.terms()})
    return StoredWorkflow(**_presented(rows)[0])


def _changed(ids: Collection[int], change: Callable[[], object]) -> list[dict[str, Any]]:
    rows = existing(Asset.objects.with_own_channels(), ids, "workflow")
    try:
        change()
    except ValidationError as error:
        raise refusal("alerts", error.messages[0]) from None
    return _presented(rows)


def _presented(rows: Sequence[Any]) -> list[dict[str, Any]]:
    ids = [row.id for row in rows]
    statuses = WorkflowStatus.objects.filter(asset__among=ids)
    latest: dict[int, dict[str, Any]] = {
        row.asset: {"id": row.run, "run_id": row.run__run_id, "status": row.status, "at": row.at}
        for row in statuses.values_list("asset", "run", "run__run_id", "status", "at", named=True)
    }
    choices, names = choices_of(ids), dict(Channel.objects.values_list("id", "name"))
    expectations, found = presented_expectations(ids), dict.fromkeys(ids, Trouble()) | troubles(ids)
    return [
        asset
        | {
            "status": status_of(latest.get(asset["id"], {}).get("status"), found[asset["id"]]),
            **found[asset["id"]]._asdict(),
            "latest_run": latest.get(asset["id"]),
            "expectations": expectations[asset["id"]],
            "alerts": [
                {"channel": names[pk], "recipients": recipients}
                for pk, recipients in sorted(choices[asset["id"]].items())
                if pk in names
            ]
            + [{"on_call": name} for name in choices[asset["id"]].get(ON_CALL, ())],
        }
        for asset in presented(rows)
    ]
