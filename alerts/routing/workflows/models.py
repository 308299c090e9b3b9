from django.db import models

from alerts.facts.catalog.models import Asset
from channels.models import Channel


class Subscription(models.Model):
    """One channel that hears of one workflow's failures."""

    asset = models.ForeignKey(Asset, models.CASCADE, related_name="subscriptions", verbose_name="workflow")
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="subscriptions")
    recipients = models.JSONField(default=list, blank=True)

    class Meta:
        app_label = "workflows"
        verbose_name = "workflow alert"
        constraints = [models.UniqueConstraint(fields=["asset", "channel"], name="subscription_once")]

    def __str__(self) -> str:
        return f"{self.asset} to {self.channel}"
