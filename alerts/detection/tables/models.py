"""All of these are written only under `alerts_lock`."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db import models

from alerts.facts.catalog.models import Asset

READINGS_KEPT = 120


class Limits(NamedTuple):
    """What people set for a table. The defaults leave everything to what is learnt."""

    freshness: timedelta | None = None
    min_rows: int | None = None
    watch_metrics: Sequence[str] = []  # names or patterns
    holidays: Sequence[str] = []
    timezone: str = ""


class TableLimits(models.Model):
    asset = models.OneToOneField(
        Asset, models.CASCADE, primary_key=True, related_name="table_limits", verbose_name="table"
    )
    freshness = models.DurationField(null=True)
    min_rows = models.PositiveBigIntegerField(null=True)
    watch_metrics = models.JSONField(default=list)
    holidays = models.JSONField(default=list)
    timezone = models.CharField("time zone", max_length=64, blank=True)

    class Meta:
        verbose_name = verbose_name_plural = "table limits"

    def __str__(self) -> str:
        return f"Limits of {self.asset}"


class Measure(models.TextChoices):
    FRESHNESS = "freshness"
    ROW_COUNT = "row_count"
    ROWS_WRITTEN = "rows_written"
    METRIC = "metric"


class Monitor(models.Model):
    """One series of one table, as one source reports it."""

    asset = models.ForeignKey(
        Asset, models.CASCADE, db_constraint=False, db_index=False, related_name="monitors"
    )
    source = models.TextField()
    measure = models.CharField(max_length=16, choices=Measure)
    name = models.TextField(blank=True)  # the metric's, or what sets it apart from the source's other counts
    state = models.JSONField(default=dict)
    since = models.DateTimeField()  # when it began to learn
    heard_at = models.DateTimeField()  # the time of the last report
    last_at = models.DateTimeField(null=True)  # of the last load
    # These three are of the last load's report.
    observed = models.BooleanField(default=False)
    workflow = models.TextField(blank=True)
    run_id = models.TextField(blank=True)
    count = models.PositiveBigIntegerField(default=0)  # of its readings, ever
    look_at = models.DateTimeField(null=True)  # it cannot be stale before this

    class Meta:
        indexes = [
            models.Index(fields=["asset"], name="monitor_asset"),
            models.Index(fields=["look_at"], condition=models.Q(look_at__isnull=False), name="monitor_due"),
        ]

    def __str__(self) -> str:
        return f"Monitor {self.pk}"


class Reading(models.Model):
    """A load, with the band that applied to it. A monitor's newest overwrites its oldest."""

    monitor = models.ForeignKey(
        Monitor, models.CASCADE, db_constraint=False, db_index=False, related_name="readings"
    )
    slot = models.PositiveSmallIntegerField()
    at = models.DateTimeField()
    value = models.FloatField()  # for freshness, the seconds since the load before
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)
    direction = models.CharField(max_length=4, blank=True)  # "down" or "up", if it was outside the band
    is_increment = models.BooleanField(default=False)  # the value is what a growing table's count gained
    accepted = models.BooleanField(default=False)  # someone said that it was expected

    class Meta:
        constraints = [models.UniqueConstraint(fields=["monitor", "slot"], name="reading_once")]

    def __str__(self) -> str:
        return f"{self.value} at {self.at}"
