"""Assets that are gone: nothing is expected of them, and they have no incident, until they report again."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from alerts.accounts.audit.trail import Action, AuditedRow, record
from alerts.common.alert_window import ALERT_WINDOW
from alerts.detection.expectations.configure import follow_retirement
from alerts.detection.fact_kinds import FACT_KINDS
from alerts.facts.catalog.models import CHECK_TYPES, WORKFLOW_TYPES, Asset
from alerts.routing.incidents.actions import resolve_retired
from deliveries.db.compiled import compiled
from deliveries.db.locks import alerts_lock

_ITSELF = "Tocsin"


def retire(asset_ids: Collection[int], by: str, now: datetime) -> list[int]:
    """Returns those that were not retired before. Checks go with the last table that they check."""
    with alerts_lock():
        live = Asset.objects.live()
        ids = _mark(live.filter(id__among=asset_ids), by, now)
        ids += _mark(_checks_of(live, ids).filter(~Exists(live.filter(downstream=OuterRef("pk")))), by, now)
        if ids:
            resolve_retired(
                ids, by, now
            )  # first, or a stall that is no longer watched would read as recovered
            follow_retirement(ids, now)
    return ids


def revive(asset_ids: Collection[int], by: str, now: datetime) -> list[int]:
    """Undoes `retire`, but its incidents stay resolved. Returns those that were retired."""
    with alerts_lock():
        retired = Asset.objects.retired()
        together = retired.filter(
            id__among=asset_ids, downstream=OuterRef("pk"), retired_at=OuterRef("retired_at")
        )
        checks = _checks_of(retired, asset_ids).filter(Exists(together)).values_list("id", flat=True)
        return _revive({*asset_ids, *checks}, by, now)


@contextmanager
def reviving(kind: str, ids: Collection[int], now: datetime) -> Iterator[None]:
    """Around the judging of facts. A new one revives its asset, and an earlier one must leave no incident."""
    news = _reports_on_retired(kind, ids, now) if _any_retired() else set()
    revived = _revive({pk for pk, is_new in news if is_new}, _ITSELF, now) if news else []
    yield
    if still_retired := {pk for pk, _ in news}.difference(revived):
        resolve_retired(still_retired, _ITSELF, now)


@compiled
def _any_retired() -> QuerySet[Any, Any]:
    return Asset.objects.retired().order_by().values_list("id")[:1]


def _reports_on_retired(kind: str, ids: Collection[int], now: datetime) -> set[tuple[int, bool]]:
    """Each asset, and whether the report is new: made since the retirement, and no history."""
    model, paths, reported, happened, _ = FACT_KINDS[kind]
    found = set()
    for path in paths:
        facts = model.objects.filter(id__among=ids, **{f"{path}__retired_at__isnull": False})
        for pk, since, reported_at, at in facts.values_list(path, f"{path}__retired_at", reported, happened):
            found.add((pk, reported_at >= since and at >= now - ALERT_WINDOW))
    return found


def _checks_of(assets: QuerySet[Asset], ids: Collection[int]) -> QuerySet[Asset]:
    links = Asset.upstream.through.objects.filter(to_asset__among=ids).exclude(
        to_asset__type__in=WORKFLOW_TYPES
    )
    return assets.filter(id__in=links.values("from_asset"), type__in=CHECK_TYPES)


def _revive(ids: Collection[int], by: str, now: datetime) -> list[int]:
    if revived := _mark(Asset.objects.retired().filter(id__among=ids), by, None):
        follow_retirement(revived, now)
    return revived


def _mark(assets: QuerySet[Asset], by: str, retired_at: datetime | None) -> list[int]:
    rows = [
        AuditedRow(asset.pk, str(asset))
        for asset in assets.only("name", "source", "environment").order_by("id")
    ]
    ids = [row.pk for row in rows]
    Asset.objects.filter(id__among=ids).update(retired_at=retired_at)
    record(Action.RETIRED if retired_at else Action.REVIVED, Asset, rows, by)
    return ids
