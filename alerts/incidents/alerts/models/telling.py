from django.db import models
from django.db.models import Q

from alerts.incidents.alerts.models.alert import Alert
from alerts.incidents.alerts.models.incident import Incident
from deliveries.models import Notice


class Telling(models.Model):
    """What one destination knows of one incident; see `alerts.incidents.news.Heard`.

    It counts only while its notice is sent or on its way, so news that never arrived hides no repeat.
    """

    incident = models.ForeignKey(
        Incident, models.CASCADE, db_constraint=False, db_index=False, related_name="tellings"
    )
    channel_id = models.BigIntegerField()
    address = models.CharField(max_length=254, blank=True)
    # The last news.
    alert = models.ForeignKey(Alert, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    notice = models.ForeignKey(
        Notice, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    opening = models.PositiveIntegerField()
    news_at = models.DateTimeField()
    heard_at = models.DateTimeField()
    changed_at = models.DateTimeField(null=True)
    spared = models.BooleanField(default=False)  # as a follower; it is sent if it turns out to be none
    # Of a pager that answers: its last word by its own clock, and the acknowledgement that it made.
    answered_at = models.DateTimeField(null=True)
    taken_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["incident", "channel_id", "address"], name="telling_once")
        ]
        indexes = [models.Index(fields=["incident"], condition=Q(spared=True), name="telling_spared")]

    def __str__(self) -> str:
        return f"Incident {self.incident_id} on channel {self.channel_id}"
