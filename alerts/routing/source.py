"""Alerts as `deliveries` asks about them; see `deliveries.source.AlertSource`."""

from collections.abc import Collection
from datetime import datetime
from functools import cache
from typing import NamedTuple

import orjson
from django.conf import settings
from django.db.models import TextField
from django.db.models.functions import Cast

from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.background import backgrounds as backgrounds
from alerts.incidents.alerts.models import INFORMATIONAL_KINDS, Alert, Kind
from alerts.incidents.alerts.mutes import mute_holds
from alerts.incidents.causes.incidents import name_causes
from alerts.routing.rerouting import queue_ahead_of_check as queue_ahead_of_check
from alerts.routing.rerouting import reroute as reroute
from alerts.routing.rules.models import Rule
from channels.masking import mask, mask_within
from channels.message import AssetInfo, Item, RuleInfo, RunInfo, Topic
from deliveries.source import Hold


class _Own(NamedTuple):
    id: int
    kind: str
    severity: str
    state: str
    title: str
    summary: str
    raised_at: datetime
    occurred_at: datetime
    problem: str
    details_json: str
    acknowledged_by: str
    streak: int
    succeeded_at: datetime | None
    late_at: datetime | None


# These errors quote Tocsin's own hosts and receivers' answers, and may go to any channel that works.
_IN_PLACE_OF_THE_ERROR: dict[str, str] = {
    Kind.CHANNEL_FAILING: "Alerts sent there are not arriving. The cause is on this alert's page.",
    Kind.SOURCE_UNREACHABLE: "Its failed and missed runs go unnoticed. The cause is on this alert's page.",
}
_ASSET = [f"asset__{name}" for name in AssetInfo.__slots__]
_RUN = [f"run__{name}" for name in RunInfo.__slots__]
_ASSET_AT, _RUN_AT = len(_Own._fields), len(_Own._fields) + len(_ASSET)


def describe(alert_ids: Collection[int]) -> dict[int, Item]:
    items, base_url = {}, settings.BASE_URL
    asset_info = cache(AssetInfo)
    masked = cache(mask)  # it may have been stored before a pattern was known
    # As text, because Django's own decoding would be a fifth of this function.
    alerts = Alert.objects.filter(id__among=alert_ids).annotate(details_json=Cast("details", TextField()))
    for row in alerts.values_list(*_Own._fields, *_ASSET, *_RUN):
        own, asset = _Own._make(row[:_ASSET_AT]), asset_info(*row[_ASSET_AT:_RUN_AT])
        run = None if row[_RUN_AT] is None else RunInfo(*row[_RUN_AT:])
        if run:
            run.error = masked(run.error)
        items[own.id] = Item(
            id=own.id,
            kind=own.kind,
            severity=own.severity,
            state=own.state,
            title=masked(own.title) if own.kind == Kind.SERVICE_ALERT else own.title,
            summary=(run.error if run and own.kind == Kind.RUN_FAILED else "")
            or _IN_PLACE_OF_THE_ERROR.get(own.kind, masked(own.summary)),
            url=f"{base_url}/alerts/{own.id}/",
            raised_at=own.raised_at,
            occurred_at=own.occurred_at,
            asset=asset,
            run=run,
            case_id=f"{asset.id}:{own.problem}",
            details=mask_within(orjson.loads(own.details_json)),
            informational=own.kind in INFORMATIONAL_KINDS,
            acknowledged_by=own.acknowledged_by,
            streak=own.streak,
            succeeded_at=own.succeeded_at,
            late=own.late_at is not None,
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


def news_holds(alert_ids: Collection[int], now: datetime) -> dict[int, Hold]:
    return mute_holds(alert_ids, now, of_recovery=True)


def assets_named(text: str) -> list[int]:
    return list(Asset.objects.filter(name__icontains=text).values_list("id", flat=True))


def message_url(message_id: str) -> str:
    return f"{settings.BASE_URL}/alerts/?message={message_id}"
