from django.db import models

from alerts.facts.catalog.models import Asset, token_field
from channels.message import Severity


class Condition(models.Model):
    """Something that a monitoring system says is wrong with a service, from one moment on."""

    asset = models.ForeignKey(Asset, models.CASCADE, db_constraint=False, db_index=False, related_name="+")
    fingerprint = models.CharField(max_length=64)
    started_at = models.DateTimeField()
    episode = models.PositiveIntegerField(default=1)  # it may be said to have ended, and then go on
    ended_at = models.DateTimeField(null=True)
    # When we heard of its start or its end, or last refused a notification.
    changed_at = models.DateTimeField()
    token = token_field()
    severity = models.CharField(max_length=16, choices=Severity)
    title = models.TextField()
    summary = models.TextField()
    details = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["asset", "fingerprint", "started_at"], name="condition_once")
        ]
