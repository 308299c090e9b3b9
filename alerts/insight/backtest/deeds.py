"""What people did to incidents and alerts."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from auditlog.models import LogEntry
from django.db.models import OuterRef, Q, QuerySet, Subquery

from alerts.accounts.audit.trail import Action
from alerts.incidents.alerts.models import Activity, Alert
from channels.message import Topic
from channels.models import Channel
from deliveries.models import Notice

_Action = Activity.Action
_WITH_EFFECT = (_Action.RESOLVED, _Action.REOPENED, _Action.SEVERITY_CHANGED)  # detaching deletes links


class Deed(NamedTuple):
    """A replay makes its own incidents, so the stored one is named by its problem and its time."""

    at: datetime
    action: str
    by: str
    until: datetime | None
    severity: str
    asset_id: int
    problem: str
    last_alert_at: datetime


def read_deeds(period: tuple[datetime, datetime], asset_ids: set[int] | None) -> list[Deed]:
    """An acknowledgement with no end is that of a single alert, and is replayed from the alert."""
    wanted = Q(action__in=_WITH_EFFECT) | Q(action=_Action.ACKNOWLEDGED, until__isnull=False)
    theirs = Q() if asset_ids is None else Q(incident__asset__among=asset_ids)
    found = Activity.objects.filter(wanted, theirs, at__range=period).exclude(by="").order_by("id")
    names = [name if hasattr(Activity, name) else f"incident__{name}" for name in Deed._fields]
    return list(map(Deed._make, found.values_list(*names)))


def read_pagers_answers(alerts: QuerySet[Alert]) -> set[tuple[str, int, int, str]]:
    """The news that came from a pager, and so is not sent to it: by alert key, channel, opening and topic."""
    news = Notice.objects.filter(
        alert_id__in=alerts.values("id"),
        channel__in=Channel.objects.filter(type="pagerduty"),
        topic__in=(Topic.ACKNOWLEDGED, Topic.RESOLVED),
        state=Notice.State.COVERED,
    )
    key = Subquery(Alert.objects.filter(pk=OuterRef("alert_id")).values("key"))
    return set(news.values_list(key, "channel", "opening", "topic"))


def read_acknowledgements(
    alerts: QuerySet[Alert], period: tuple[datetime, datetime]
) -> dict[str, list[datetime]]:
    """Of single alerts, by key. Only the audit trail has those that a reopening has undone."""
    audited, meta = defaultdict(list), Alert._meta
    entries = LogEntry.objects.filter(
        action=Action.ACKNOWLEDGED,
        content_type__app_label=meta.app_label,
        content_type__model=meta.model_name,
        timestamp__range=period,
    )
    for pk, at in entries.order_by("id").values_list("object_id", "timestamp"):
        audited[pk].append(at)
    rows = alerts.filter(Q(acknowledged_at__isnull=False) | Q(id__among=audited))
    return {
        key: [*audited[pk][:-1], at] if at else audited[pk]
        for pk, key, at in rows.values_list("id", "key", "acknowledged_at")
    }
