"""Alerts as `deliveries` asks about them; see `deliveries.source.AlertSource`."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from functools import cache, partial
from operator import attrgetter
from typing import Any

import orjson
from django.conf import settings
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast, Coalesce

from alerts.common.row_values import without_values
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.background import backgrounds as backgrounds
from alerts.incidents.alerts.models import BUILD_KINDS, INFORMATIONAL_KINDS, Alert, Kind, State
from alerts.incidents.alerts.mutes import mute_holds
from alerts.incidents.briefings import briefings as briefings
from alerts.incidents.causes.incidents import name_causes
from alerts.incidents.causes.regroup import causes_as_of_now as causes_as_of_now
from alerts.routing.contacts.on_call import first_on_call
from alerts.routing.incidents.describing import incident_infos, resolutions_by_hand
from alerts.routing.incidents.describing import kin as kin
from alerts.routing.incidents.describing import news_among as news_among
from alerts.routing.incidents.sifting import sift as sift
from alerts.routing.people.mentions import mentions as mentions
from alerts.routing.rerouting import queue_ahead_of_check as queue_ahead_of_check
from alerts.routing.rerouting import reroute as reroute
from alerts.routing.rotations.rota import Rota
from alerts.routing.rules.models import Match, Rule
from channels.masking import mask, mask_within
from channels.message import AssetInfo, Item, RuleInfo, RunInfo, Topic
from deliveries.db.compiled import compiled
from deliveries.source import Hold, OnCallFrom

# These errors quote Tocsin's own hosts and receivers' answers, and may go to any channel that works.
_IN_PLACE_OF_THE_ERROR: dict[str, str] = {
    Kind.CHANNEL_FAILING: "Alerts sent there are not arriving. The cause is on this alert's page.",
    Kind.SOURCE_UNREACHABLE: "Its failed and missed runs go unnoticed. The cause is on this alert's page.",
}
_OWN = (
    *("id", "kind", "severity", "state", "title", "summary", "raised_at", "occurred_at", "problem"),
    *("details_json", "acknowledged_by", "streak", "succeeded_at", "late_at"),
    *("incident", "signature", "resolved_at", "run", "run__selective"),
)
_ASSET = [f"asset__{name}" for name in AssetInfo.__slots__]
_RUN = [f"run__{name}" for name in RunInfo.__slots__]
_asset_fields, _run_fields = attrgetter(*_ASSET), attrgetter(*_RUN)


def describe(alert_ids: Collection[int]) -> dict[int, Item]:
    items, base_url, run_failed = {}, settings.BASE_URL, Kind.RUN_FAILED.value
    asset_info = cache(AssetInfo)
    masked = cache(mask)  # a secret may have been stored before its pattern was configured
    rows = _described(alert_ids)
    incidents = incident_infos({alert.incident for alert in rows if alert.incident})
    by_hand = resolutions_by_hand({alert.incident for alert in rows if alert.incident and alert.resolved_at})
    for alert in rows:
        asset = asset_info(*_asset_fields(alert))
        # A table's run has the errors of other people's tables, and whatever rows they quote.
        run = None if alert.run__run_id is None or alert.kind in BUILD_KINDS else RunInfo(*_run_fields(alert))
        if run:
            run.error = masked(run.error)
            if alert.run__selective is not None:  # its steps build tables
                run.error = without_values(run.error)
        is_whole = (
            alert.kind == run_failed
            and run
            and run.error == alert.run__error
            and not alert.summary.endswith("…")
        )
        items[alert.id] = Item(
            id=alert.id,
            kind=alert.kind,
            severity=alert.severity,
            state=alert.state,
            title=masked(alert.title) if alert.kind == Kind.SERVICE_ALERT else alert.title,
            summary=(run.error if run and alert.kind == run_failed else "")
            or _IN_PLACE_OF_THE_ERROR.get(alert.kind, masked(alert.summary)),
            url=f"{base_url}/alerts/{alert.id}/",
            raised_at=alert.raised_at,
            occurred_at=alert.occurred_at,
            asset=asset,
            run=run,
            case_id=f"{asset.id}:{alert.problem}",
            details=mask_within(orjson.loads(alert.details_json)),
            headline=alert.summary if is_whole else "",
            informational=alert.kind in INFORMATIONAL_KINDS,
            acknowledged_by=alert.acknowledged_by,
            streak=alert.streak,
            succeeded_at=alert.succeeded_at,
            late=alert.late_at is not None,
            incident=incidents.get(alert.incident),
            signature=alert.signature,
            run_key=alert.run,
            resolved_by=by_hand.get((alert.incident, alert.resolved_at), ""),
        )
    name_causes({pk: item for pk, item in items.items() if not (item.incident and item.incident.detached)})
    return items


@compiled
def _described(alert_ids: Collection[int]) -> QuerySet[Any, Any]:
    # As text, because Django's own decoding would be a fifth of `describe`.
    alerts = Alert.objects.filter(id__among=alert_ids).annotate(details_json=Cast("details", TextField()))
    return alerts.values_list(*_OWN, *_ASSET, *_RUN, named=True)


def rules(rule_ids: Collection[int]) -> dict[int, RuleInfo]:
    found = Rule.objects.filter(id__among=rule_ids).select_related("saved_template") if rule_ids else ()
    return {r.pk: RuleInfo(r.pk, r.name, r.description, r.template_key, r.wording) for r in found}


def rule_names(alert_ids: Collection[int]) -> dict[int, dict[int, list[str]]]:
    channels_in = cache(lambda places: {channel_id for channel_id, _ in orjson.loads(places)})
    names = defaultdict[int, dict[int, list[str]]](dict)
    for name, alert_id, places in sorted(_matches(alert_ids)):
        for channel_id in channels_in(places):
            names[channel_id].setdefault(alert_id, []).append(name)
    return names


@compiled
def _matches(alert_ids: Collection[int]) -> QuerySet[Any, Any]:
    matches = Match.objects.filter(alert__among=alert_ids)
    return matches.values_list("rule__name", "alert", Cast("reached", TextField()))


def news(alert_ids: Collection[int]) -> dict[int, Topic]:
    """It goes by the incident, as that is what people are told of."""
    alerts = Alert.objects.filter(id__among=alert_ids).annotate(news=Coalesce("incident__state", "state"))
    return {pk: Topic(state) for pk, state in alerts.exclude(news=State.OPEN).values_list("id", "news")}


def holds(alert_ids: Collection[int], now: datetime) -> dict[int, Hold]:
    return mute_holds(alert_ids, now)


def news_holds(alert_ids: Collection[int], now: datetime) -> dict[int, Hold]:
    return mute_holds(alert_ids, now, of_recovery=True)


def on_call_from() -> OnCallFrom:
    return partial(first_on_call, Rota())


def assets_named(text: str) -> list[int]:
    return list(Asset.objects.filter(name__icontains=text).values_list("id", flat=True))


def message_url(message_id: str) -> str:
    return f"{settings.BASE_URL}/alerts/?message={message_id}"
