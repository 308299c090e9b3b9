from django.db import models

from alerts.facts.catalog.models import Asset
from channels.models import Channel

ON_CALL_LABEL = "On call"


class Subscription(models.Model):
    """One channel that hears of one workflow's failures."""

    asset = models.ForeignKey(Asset, models.CASCADE, related_name="subscriptions", verbose_name="workflow")
    # Without a channel, the recipients are the names of rotations.
    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="subscriptions")
    recipients = models.JSONField(default=list, blank=True)

    class Meta:
        app_label = "workflows"
        verbose_name = "workflow alert"
        constraints = [models.UniqueConstraint(fields=["asset", "channel"], name="subscription_once")]

    def __str__(self) -> str:
        return f"{self.asset} to {self.channel or ON_CALL_LABEL}"


class WorkflowPattern(models.Model):
    """A `match` entry of the configuration file, kept for the workflows that are first seen later."""

    match = models.TextField()
    source = models.TextField(blank=True)  # empty for any, like `type`
    type = models.TextField(blank=True)
    environment = models.TextField()
    position = models.PositiveIntegerField()  # a later one wins
    keys = models.TextField()  # JSON, whose order PostgreSQL's own type would lose

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["match", "source", "type", "environment"], name="pattern_once")
        ]

    def __str__(self) -> str:
        return self.match
