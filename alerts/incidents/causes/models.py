from datetime import datetime

from django.db import models
from django.db.models.functions import Coalesce
from django.utils import timezone

from alerts.common.alert_window import ALERT_WINDOW
from alerts.incidents.alerts.models import Alert, Incident
from alerts.incidents.causes.symptoms import Reason
from deliveries.db.sql import insert_rows


class Link(models.Model):
    """Why an alert follows from another. The alert at the root has none."""

    alert = models.OneToOneField(
        Alert, models.CASCADE, primary_key=True, db_constraint=False, related_name="link"
    )
    cause = models.ForeignKey(Alert, models.CASCADE, db_constraint=False, related_name="follower_links")
    # The alert that it follows directly.
    via = models.ForeignKey(Alert, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    reason = models.CharField(max_length=16, choices=[(reason.value, reason.value) for reason in Reason])
    through = models.JSONField(default=list)  # the last assets on the way from `via`

    def __str__(self) -> str:
        return f"Alert {self.alert_id} follows alert {self.via_id}"


class Follower(models.Model):
    """An incident's cause, from the link of its latest alert.

    Apart from the incident's row, because it is written under another lock.
    """

    incident = models.OneToOneField(
        Incident, models.CASCADE, primary_key=True, db_constraint=False, related_name="following"
    )
    cause = models.ForeignKey(Incident, models.CASCADE, db_constraint=False, related_name="followers")

    def __str__(self) -> str:
        return f"Incident {self.incident_id} follows incident {self.cause_id}"


class Change(models.Model):
    """Something was learnt that may regroup the alerts from this time on."""

    since = models.DateTimeField()

    def __str__(self) -> str:
        return f"Change since {self.since}"


def note_change(since: datetime | None = None) -> None:
    """All that intake pays for grouping. Without a time, as for lineage, any recent alert may be affected."""
    oldest = timezone.now() - ALERT_WINDOW
    insert_rows(Change, ["since"], [(max(since or oldest, oldest),)])


def note_ending(alerts: models.QuerySet[Alert]) -> None:
    """An alert that is over explains less, so only what follows one of these can come to another cause."""
    roots = dict(alerts.values_list("id", Coalesce("link__cause", "id", output_field=models.IntegerField())))
    links = Link.objects.filter(cause__among=set(roots.values()), via__among=roots)  # `via` has no index
    if since := links.aggregate(since=models.Min("alert__occurred_at"))["since"]:
        note_change(since)
