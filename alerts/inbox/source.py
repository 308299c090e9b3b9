"""Alerts as `deliveries` asks about them; see `deliveries.source.AlertSource`."""

from collections.abc import Collection
from datetime import datetime

from django.conf import settings

from alerts.catalog.models import Asset
from alerts.causes.incidents import name_causes
from alerts.inbox.background import backgrounds as backgrounds
from alerts.inbox.models import INFORMATIONAL_KINDS, Alert, Kind
from alerts.inbox.mutes import mute_holds
from alerts.rules.models import Rule
from channels.message import AssetInfo, Item, RuleInfo, RunInfo, Topic
from deliveries.source import Hold

_ASSET = [f"asset__{name}" for name in AssetInfo.__slots__]
_RUN = [f"run__{name}" for name in RunInfo.__slots__]
_OWN = [
    "id",
    "kind",
    "severity",
    "state",
    "title",
    "summary",
    "raised_at",
    "occurred_at",
    "problem",
    "details",
    "acknowledged_by",
]
_STREAK = ["streak", "succeeded_at"]


def describe(alert_ids: Collection[int]) -> dict[int, Item]:
    items = {}
    asset_end = len(_OWN) + len(_ASSET)
    rows = Alert.objects.filter(id__among=alert_ids).values_list(*_STREAK, *_OWN, *_ASSET, *_RUN)
    for streak, succeeded_at, *row in rows:
        pk, kind, severity, state, title, summary, raised_at, occurred_at, problem, details, by = row[
            : len(_OWN)
        ]
        asset = AssetInfo(*row[len(_OWN) : asset_end])
        run = RunInfo(*row[asset_end:]) if row[asset_end] is not None else None
        items[pk] = Item(
            id=pk,
            kind=kind,
            severity=severity,
            state=state,
            title=title,
            summary=(run.error if run and kind == Kind.RUN_FAILED else "") or summary,
            url=f"{settings.BASE_URL}/alerts/{pk}/",
            raised_at=raised_at,
            occurred_at=occurred_at,
            asset=asset,
            run=run,
            case_id=f"{asset.id}:{problem}",
            details=details,
            informational=kind in INFORMATIONAL_KINDS,
            acknowledged_by=by,
            streak=streak,
            succeeded_at=succeeded_at,
        )
    name_causes(items)
    return items


def rules(rule_ids: Collection[int]) -> dict[int, RuleInfo]:
    found = Rule.objects.filter(id__among=rule_ids).select_related("saved_template") if rule_ids else ()
    return {r.pk: RuleInfo(r.pk, r.name, r.description, r.template_key, r.wording) for r in found}


def news(alert_ids: Collection[int]) -> dict[int, Topic]:
    changed = Alert.objects.filter(id__among=alert_ids).exclude(state=Alert.State.OPEN)
    return {pk: Topic(state) for pk, state in changed.values_list("id", "state")}


def holds(alert_ids: Collection[int], now: datetime) -> dict[int, Hold]:
    return mute_holds(alert_ids, now)


def assets_named(text: str) -> list[int]:
    return list(Asset.objects.filter(name__icontains=text).values_list("id", flat=True))


def message_url(message_id: str) -> str:
    return f"{settings.BASE_URL}/alerts/?message={message_id}"
