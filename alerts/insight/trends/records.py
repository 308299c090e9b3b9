"""The rows that trends are counted from. They are read once, for any number of teams, periods and zones.

There may be millions, so they are streamed, and share their few different words.
"""

from collections.abc import Collection
from datetime import datetime, time
from sys import intern
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.db.models import OuterRef, Q, Subquery
from django.db.models.functions import Coalesce

from alerts.accounts.models import User
from alerts.common.environments import PRODUCTION
from alerts.facts.catalog.environments import in_environment
from alerts.incidents.alerts.models import Activity, Alert, Incident
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.listing import asked_for, heads
from channels.message import Topic
from deliveries.db.epoch import Epoch
from deliveries.models import Envelope, LogEntry, LogLink

NIGHT_STARTS, NIGHT_ENDS = time(22), time(7)


class IncidentRecord(NamedTuple):
    at: float  # when it opened. Times and lengths are in seconds.
    asset_id: int
    severity: str
    to_acknowledge: float | None
    to_recover: float | None


class AlertRecord(NamedTuple):
    at: float
    asset_id: int
    id: int
    kind: str
    incident_id: int
    is_answered: bool


class NightRecord(NamedTuple):
    """A person was sent an alert in their own night."""

    at: float
    asset_id: int
    user_id: int


class Records(NamedTuple):
    """Each list has the oldest first."""

    incidents: list[IncidentRecord]
    alerts: list[AlertRecord]
    nights: list[NightRecord]

    def of_assets(self, ids: Collection[int]) -> "Records":
        return Records._make([one for one in rows if one.asset_id in ids] for rows in self)


def read_records(
    since: datetime, environment: str = PRODUCTION, among: Collection[int] | None = None
) -> Records:
    """`among` limits them to these assets."""
    regroup()
    of_assets = in_environment(environment, "asset_id") & (Q() if among is None else Q(asset_id__among=among))
    return Records(_incidents(since, of_assets), _alerts(since, of_assets), _nights(since, of_assets))


def _incidents(since: datetime, of_assets: Q) -> list[IncidentRecord]:
    """A cause and its followers count as one."""
    own_alerts = Alert.objects.filter(incident=OuterRef("pk")).order_by("id")
    answers = Activity.objects.filter(incident=OuterRef("pk"), action=Activity.Action.ACKNOWLEDGED)
    incidents = heads(Incident.objects.filter(of_assets, asked_for())).filter(opened_at__gte=since)
    rows = incidents.annotate(
        opened=Epoch("opened_at"),
        raised=Epoch(Subquery(own_alerts.values("raised_at")[:1])),
        # The first time, since an incident that reopens forgets it.
        answered=Epoch(Coalesce(Subquery(answers.order_by("id").values("at")[:1]), "acknowledged_at")),
        recovered=Epoch("recovered_at"),
        by_itself=Q(resolved_at__isnull=False, resolved_by=""),
    ).values_list("asset", "severity", "opened", "raised", "answered", "recovered", "by_itself", named=True)
    records = (
        IncidentRecord(
            row.opened,
            row.asset,
            intern(row.severity),
            max(row.answered - (row.raised or row.opened), 0) if row.answered else None,
            # One that was over when it was raised, and does not say since when, tells nothing of the time.
            row.recovered - row.opened if row.by_itself and row.recovered not in (None, row.raised) else None,
        )
        for row in rows.iterator()
    )
    return sorted(records, key=lambda record: record.at)


def _alerts(since: datetime, of_assets: Q) -> list[AlertRecord]:
    alerts = Alert.objects.filter(
        of_assets, occurred_at__gte=since, incident__isnull=False, asset__retired_at=None
    )
    rows = alerts.annotate(
        at=Epoch("occurred_at"), is_answered=Q(acknowledged_at__isnull=False) | Q(covered_at__isnull=False)
    )
    found = map(AlertRecord._make, rows.values_list(*AlertRecord._fields).iterator())
    return sorted(one._replace(kind=intern(one.kind)) for one in found)


def _nights(since: datetime, of_assets: Q) -> list[NightRecord]:
    users = {user.email: user for user in User.objects.only("email", "timezone")}
    news = Envelope.objects.filter(topic=Topic.RAISED, address__among=users)
    sent = LogEntry.objects.filter(
        status=LogEntry.Status.SENT, at__gte=since, message_id__in=news.values("uid")
    )
    at_night = {}
    for pk, address, at in sent.values_list("id", "recipient", "at").iterator():
        if user := users.get(address):
            clock = at.astimezone(ZoneInfo(user.timezone)).time()
            if clock >= NIGHT_STARTS or clock < NIGHT_ENDS:
                at_night[pk] = NightRecord(at.timestamp(), 0, user.pk)
    links = (
        LogLink.objects.filter(of_assets, entry__among=at_night).values_list("entry", "asset_id").distinct()
    )
    return sorted(at_night[pk]._replace(asset_id=asset_id) for pk, asset_id in links.iterator())
