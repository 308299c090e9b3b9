from collections.abc import Callable, Collection
from datetime import datetime

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from ninja import Path, Query, Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from alerts.accounts.roles import Permission
from alerts.common.environments import PRODUCTION, EnvironmentFilter
from alerts.common.fields import Id, OptionalName
from alerts.detection.retirement import retire, revive
from alerts.facts.catalog.models import Asset, AssetType
from alerts.web.api.answers import listed
from alerts.web.api.auth import Requires, token_of
from alerts.web.api.errors import REFUSALS
from alerts.web.api.paging import Page, Paging, page_of

router = Router(tags=["Assets"])


class AssetFilter(Paging):
    name: OptionalName = ""
    source: OptionalName = ""
    environment: EnvironmentFilter = None
    type: AssetType | None = None
    retired: bool = Field(False, description="List the retired ones in place of the others.")


class StoredAsset(BaseModel):
    id: int
    type: AssetType
    source: str
    name: str
    environment: str
    severity: str
    runbook: str
    channels: list[str]
    retired_at: datetime | None


class AssetIds(BaseModel):
    ids: list[Id] = Field(max_length=5_000)


_FIELDS = list(StoredAsset.model_fields)
_MANAGER = Requires(Permission.MANAGE_WORKFLOW_ALERTS)
_ONE, _MANY = {200: StoredAsset, **REFUSALS}, {200: Page[StoredAsset], **REFUSALS}


@router.get("/assets", auth=Requires(Permission.READ), response=_MANY)
def list_assets(request: HttpRequest, query: Query[AssetFilter]) -> HttpResponse:
    """Assets, newest first."""
    conditions = {"name": query.name, "source": query.source, "type": query.type}
    assets = Asset.objects.retired() if query.retired else Asset.objects.live()
    assets = assets.of_environment(query.environment or PRODUCTION)
    assets = assets.filter(**{k: v for k, v in conditions.items() if v})
    found, cursor = page_of(assets.values_list(*_FIELDS, named=True), query)
    return listed([asset._asdict() for asset in found], cursor)


@router.post("/assets/retire", auth=_MANAGER, response=_MANY)
def retire_assets(request: HttpRequest, body: AssetIds) -> Page[StoredAsset]:
    """Retire several assets: all of them, or none if one does not exist."""
    return Page[StoredAsset](items=_changed(request, retire, body.ids), next=None)


@router.post("/assets/revive", auth=_MANAGER, response=_MANY)
def revive_assets(request: HttpRequest, body: AssetIds) -> Page[StoredAsset]:
    """Revive several assets: all of them, or none if one does not exist."""
    return Page[StoredAsset](items=_changed(request, revive, body.ids), next=None)


@router.post("/assets/{id}/retire", auth=_MANAGER, response=_ONE)
def retire_asset(request: HttpRequest, id: Path[Id]) -> StoredAsset:
    """Resolve its incidents, and expect nothing of it until its next report."""
    return _changed(request, retire, [id])[0]


@router.post("/assets/{id}/revive", auth=_MANAGER, response=_ONE)
def revive_asset(request: HttpRequest, id: Path[Id]) -> StoredAsset:
    """Undo its retirement without waiting for a report."""
    return _changed(request, revive, [id])[0]


def _changed(
    request: HttpRequest, change: Callable[[Collection[int], str, datetime], object], ids: list[int]
) -> list[StoredAsset]:
    assets = Asset.objects.filter(id__among=ids).order_by("id")
    if missing := set(ids) - set(assets.values_list("id", flat=True)):
        raise HttpError(404, f"There is no asset {min(missing)}")
    change(ids, f"token {token_of(request).name}", timezone.now())
    return [StoredAsset.model_validate(row) for row in assets.values(*_FIELDS)]
