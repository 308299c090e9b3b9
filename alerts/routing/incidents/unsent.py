"""A failure that has recovered is still sent, unless someone withdraws it."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, QuerySet

from alerts.incidents.alerts.models import Alert, State, unchecked
from channels.message import Topic
from deliveries.models import Notice


def unsent_alerts(incident_ids: Collection[int]) -> QuerySet[Alert]:
    """Of those incidents that are resolved: the alerts that wait, or that the next check may send."""
    waiting = Notice.objects.filter(alert_id=OuterRef("pk"), topic=Topic.RAISED, state__in=Notice.UNFINISHED)
    over = Alert.objects.filter(incident__among=incident_ids, incident__state=State.RESOLVED)
    return over.filter(
        unchecked() | Exists(waiting.exclude(occasion=Notice.Occasion.ASSIGNED)),
        acknowledged_at=None,
        covered_at=None,
        withheld_for="",
    )
