from django.db import models

from alerts.common.lengths import MAX_RUN_ID
from alerts.facts.catalog.models import Asset


class ForgottenRun(models.Model):
    """What is left of a deleted run: enough to know a repeat of its report."""

    asset = models.ForeignKey(Asset, models.CASCADE, db_constraint=False, db_index=False, related_name="+")
    run_id = models.CharField(max_length=MAX_RUN_ID)
    attempt = models.PositiveIntegerField()
    statuses_seen = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["asset", "run_id", "attempt"], name="forgotten_run")]


class ForgottenEvent(models.Model):
    key = models.CharField(max_length=64, primary_key=True)


class ForgottenMessages(models.Model):
    """How many attempts with one outcome have left the execution log, so that the counters never fall."""

    status = models.CharField(max_length=16, primary_key=True)
    count = models.PositiveBigIntegerField()
