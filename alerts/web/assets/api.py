from collections.abc import Callable, Collection
from datetime import datetime
from math import inf
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from ninja import Path, Query, Router
from ninja.errors import HttpError
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from alerts.accounts.roles import Permission
from alerts.common.fields import Id, OptionalName
from alerts.detection.retirement import retire, revive
from alerts.facts.catalog.lineage import links_above, links_below, walk
from alerts.facts.catalog.models import Asset, AssetType
from alerts.routing.people.warnings import warnings_on_people
from alerts.web.api.answers import listed
from alerts.web.api.auth import Requires, token_of
from alerts.web.api.errors import REFUSALS, ensure_valid
from alerts.web.api.filters import Words, one_of
from alerts.web.api.paging import Page, Paging, page_of, slice_of
from alerts.web.assets.answers import CatalogFilter, StoredAsset, presented, stored
from alerts.web.assets.views.editing import DetailsForm
from channels.text import clean
from deliveries.db.locks import catalog_lock

router = Router(tags=["Assets"])
Direction = Literal["upstream", "downstream"]
Text = Annotated[str, BeforeValidator(lambda text: clean(text) if isinstance(text, str) else text)]


class AssetFilter(CatalogFilter):
    type: list[AssetType] = []


class AssetIds(BaseModel):
    ids: list[Id] = Field(max_length=5_000)


class AssetChanges(BaseModel):
    """What is left out stays. A list replaces the stored one."""

    model_config = ConfigDict(extra="forbid")

    display_name: OptionalName = ""
    description: Text = ""
    url: Text = ""
    runbook: Text = ""
    severity: OptionalName = ""
    domain: OptionalName = ""
    tags: Words = []
    owners: Words = []
    followers: Words = []
    assignees: Words = []
    mentions: Words = []
    channels: Words = []
    upstream: list[Id] = Field([], max_length=5_000)


class ChangedAsset(StoredAsset):
    warnings: list[str] = Field(description="People whom it names, and who could not be told.")


class LineageFilter(Paging):
    direction: list[Direction] = Field([], description="By default, both.")
    depth: int | None = Field(None, ge=1, description="How many links to follow. By default, all.")


class LinkedAsset(StoredAsset):
    direction: Direction
    distance: int


_READERS, _MANAGER = Requires(Permission.READ), Requires(Permission.MANAGE_WORKFLOW_ALERTS)
_ONE, _MANY = {200: StoredAsset, **REFUSALS}, {200: Page[StoredAsset], **REFUSALS}


@router.get("/assets", auth=_READERS, response=_MANY)
def list_assets(request: HttpRequest, query: Query[AssetFilter]) -> HttpResponse:
    """Assets, newest first."""
    found, cursor = page_of(stored(query.assets().filter(one_of(type=query.type))), query)
    return listed(presented(found), cursor)


@router.post("/assets/retire", auth=_MANAGER, response=_MANY)
def retire_assets(request: HttpRequest, body: AssetIds) -> HttpResponse:
    """Retire several assets: all of them, or none if one does not exist."""
    return listed(_changed(request, retire, body.ids), None)


@router.post("/assets/revive", auth=_MANAGER, response=_MANY)
def revive_assets(request: HttpRequest, body: AssetIds) -> HttpResponse:
    """Revive several assets: all of them, or none if one does not exist."""
    return listed(_changed(request, revive, body.ids), None)


@router.get("/assets/{id}", auth=_READERS, response=_ONE)
def get_asset(request: HttpRequest, id: Path[Id]) -> StoredAsset:
    return StoredAsset(**presented(existing(Asset.objects.all(), [id]))[0])


@router.patch("/assets/{id}", auth=_MANAGER, response={200: ChangedAsset, **REFUSALS})
def change_asset(request: HttpRequest, id: Path[Id], body: AssetChanges) -> ChangedAsset:
    """Change its details, its people or what it depends on."""
    given = body.model_dump(exclude_unset=True)
    with catalog_lock():
        asset = Asset.objects.filter(pk=id).first()
        if asset and (form := _form_for(asset, given)).is_valid():
            form.save()
    row = presented(existing(Asset.objects.all(), [id]))[0]
    ensure_valid(form)
    return ChangedAsset(**row, warnings=list(warnings_on_people([form.instance])))


def _form_for(asset: Asset, given: dict[str, Any]) -> DetailsForm:
    """The page's form, with only the fields that were sent."""
    form = DetailsForm(given, instance=asset)
    form.fields = {name: form.fields[name] for name in given}
    return form


@router.get("/assets/{id}/lineage", auth=_READERS, response={200: Page[LinkedAsset], **REFUSALS})
def get_lineage(request: HttpRequest, id: Path[Id], query: Query[LineageFilter]) -> HttpResponse:
    """What an asset depends on and what depends on it, nearest first. A table's checks are left out."""
    existing(Asset.objects.all(), [id])
    reached = sorted(
        (distance, direction, pk)
        for direction, links in (("upstream", links_above), ("downstream", links_below))
        if direction in query.direction or not query.direction
        for pk, (distance, _) in walk(links([id]), [id], query.depth or inf).items()
        if pk != id
    )
    shown, cursor = slice_of(reached, query)
    rows = stored(Asset.objects.filter(id__among=[pk for _, _, pk in shown]))
    assets = {asset["id"]: asset for asset in presented(list(rows))}
    items = [
        assets[pk] | {"direction": direction, "distance": distance}
        for distance, direction, pk in shown
        if pk in assets
    ]
    return listed(items, cursor)


@router.post("/assets/{id}/retire", auth=_MANAGER, response=_ONE)
def retire_asset(request: HttpRequest, id: Path[Id]) -> StoredAsset:
    """Resolve its incidents, and expect nothing of it until its next report."""
    return StoredAsset(**_changed(request, retire, [id])[0])


@router.post("/assets/{id}/revive", auth=_MANAGER, response=_ONE)
def revive_asset(request: HttpRequest, id: Path[Id]) -> StoredAsset:
    """Undo its retirement without waiting for a report."""
    return StoredAsset(**_changed(request, revive, [id])[0])


def existing(assets: QuerySet[Asset], ids: Collection[int], noun: str = "asset") -> list[Any]:
    rows = list(stored(assets.filter(id__among=ids).order_by("id")))
    if missing := set(ids) - {row.id for row in rows}:
        raise HttpError(404, f"There is no {noun} {min(missing)}")
    return rows


def _changed(
    request: HttpRequest, change: Callable[[Collection[int], str, datetime], object], ids: list[int]
) -> list[dict[str, Any]]:
    existing(Asset.objects.all(), ids)
    change(ids, f"token {token_of(request).name}", timezone.now())
    return presented(existing(Asset.objects.all(), ids))
