"""Incidents as the API shows them."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Count
from pydantic import BaseModel, Field

from alerts.common.absolute_urls import absolute_url
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.subjects import owners_of, runbooks_of, tags_of
from alerts.incidents.alerts.models import Incident, State
from alerts.incidents.causes.models import Follower
from alerts.incidents.causes.regroup import regroup
from alerts.insight.incident.impact import MOST_LISTED, downstream_of
from alerts.insight.incident.timeline import Entry, timeline_of
from channels.masking import mask
from channels.message import Severity

MOST_FOLLOWERS = 1_000
_AS_STORED = (
    *("id", "title", "summary", "kind", "state", "severity", "alert_count", "opened_at", "last_alert_at"),
    *("flapping", "note", "acknowledged_at", "acknowledged_by", "acknowledged_until"),
    *("resolved_at", "resolved_by"),
)


class IncidentAsset(BaseModel):
    id: int
    type: str
    source: str
    name: str
    environment: str
    owners: list[str]
    tags: list[str]


_OF_ASSET = list(IncidentAsset.model_fields)


class StoredIncident(BaseModel):
    id: int
    title: str
    summary: str = Field(description="The latest error.")
    kind: str
    state: State
    severity: Severity
    url: str
    asset: IncidentAsset
    assignee: str | None
    alert_count: int
    follower_count: int
    caused_by: int | None = Field(description="The incident that it follows from.")
    opened_at: datetime
    last_alert_at: datetime
    flapping: bool
    note: str = Field(description="The last that anyone wrote.")
    acknowledged_at: datetime | None
    acknowledged_by: str
    acknowledged_until: datetime | None
    resolved_at: datetime | None
    resolved_by: str = Field(description="Empty for a recovery.")


class Impact(BaseModel):
    """What depends on its asset, whether or not that has failed yet."""

    downstream: list[IncidentAsset] = Field(description=f"The nearest {MOST_LISTED}.")
    downstream_count: int
    exposures: list[IncidentAsset] = Field(
        description=f"Dashboards and other uses: the nearest {MOST_LISTED}."
    )
    exposure_count: int


class WholeIncident(StoredIncident):
    cause: StoredIncident | None
    impact: Impact
    runbook: str
    followers: list[StoredIncident] = Field(description=f"The first {MOST_FOLLOWERS:,}.")
    timeline: list[Entry] = Field(description="Oldest first.")
    timeline_shortened: bool = Field(description="Older alerts or log rows were left out.")
    warning: str = Field("", description="What an action could not do, such as telling the assignee.")


def assets_shown(ids: Collection[int]) -> dict[int, dict[str, Any]]:
    """Each an `IncidentAsset`. A check has its tables' owners and tags too, as filters and mutes see it."""
    assets = list(Asset.objects.filter(id__among=ids).only(*_OF_ASSET))
    owners, tags = owners_of(assets), tags_of(assets)
    return {
        asset.pk: {name: getattr(asset, name) for name in _OF_ASSET}
        | {"owners": owners[asset.pk], "tags": tags[asset.pk]}
        for asset in assets
    }


def presented(ids: Sequence[int]) -> list[dict[str, Any]]:
    """Each a `StoredIncident`, in the order of the ids."""
    regroup()
    found = Incident.objects.filter(id__among=ids).values(*_AS_STORED, "asset", "assignee__email")
    incidents = {incident["id"]: incident for incident in found}
    shown = assets_shown({one["asset"] for one in found})
    causes = dict(Follower.objects.filter(incident__among=ids).values_list("incident", "cause"))
    counts = dict(Follower.objects.filter(cause__among=ids).values_list("cause").annotate(Count("incident")))
    return [
        {name: one[name] for name in _AS_STORED}
        | {
            "url": absolute_url("incidents:detail", pk),
            "asset": shown[one["asset"]],
            "assignee": one["assignee__email"],
            "follower_count": counts.get(pk, 0),
            "caused_by": causes.get(pk),
        }
        for pk in ids
        if (one := incidents.get(pk)) and one["asset"] in shown
    ]


def whole(incident: Incident, *, with_log: bool, warning: str = "") -> WholeIncident:
    regroup()
    followers = incident.followers.order_by("incident").values_list("incident", flat=True)
    own, *following = presented([incident.pk, *followers[:MOST_FOLLOWERS]])
    entries, shortened = timeline_of(incident, with_log=with_log)
    more = {"followers": following, "timeline": entries, "timeline_shortened": shortened, "warning": warning}
    around = {
        "cause": next(iter(presented([own["caused_by"]])), None) if own["caused_by"] else None,
        "impact": _impact(incident.asset),
        "runbook": mask(runbooks_of([incident.asset])[incident.asset_id]),
    }
    return WholeIncident.model_validate(own | more | around)


def _impact(asset: Asset) -> dict[str, Any]:
    below = downstream_of(asset)
    shown = assets_shown([one.pk for one in (*below.nearest, *below.exposures)])
    return {
        "downstream": [shown[one.pk] for one in below.nearest if one.pk in shown],
        "downstream_count": len(below.nearest) + below.left_out,
        "exposures": [shown[one.pk] for one in below.exposures if one.pk in shown],
        "exposure_count": len(below.exposures) + below.exposures_left_out,
    }
