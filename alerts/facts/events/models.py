from django.db import models

from alerts.common.lengths import MAX_SOURCE
from alerts.facts.catalog.models import Asset, token_field
from deliveries.db.rare_values import equal, rare_index


class EventType(models.TextChoices):
    TEST_RESULT = "test_result"
    SUITE_RUN = "suite_run"
    SCHEMA = "schema"
    TABLE_METRICS = "table_metrics"
    TABLE_BUILD = "table_build"  # only monitors read it: no rule sees it
    CONTRACT_STATUS = "contract_status"
    ASSET_CHANGE = "asset_change"  # of its description, owners or tags; no report has this type


class CheckStatus(models.TextChoices):
    """Of a test, a suite or a contract."""

    SUCCESS = "success"
    FAILED = "failed"
    ABORTED = "aborted"  # the check could not run
    QUEUED = "queued"
    RUNNING = "running"
    SKIPPED = "skipped"


BAD = (CheckStatus.FAILED, CheckStatus.ABORTED)
IS_RESULT = ~models.Q(type=EventType.ASSET_CHANGE)
_USUAL = {"type": "test_result", "status": "success"}


def events_with(field: str, value: str) -> models.Q:
    """For a type or a status."""
    return equal(field, value, _USUAL[field])


class Event(models.Model):
    key = models.CharField(max_length=64)  # a digest of the report, so that a repeat stores nothing
    type = models.CharField(max_length=16, choices=EventType)
    asset = models.ForeignKey(
        Asset, models.CASCADE, db_constraint=False, db_index=False, related_name="events"
    )
    # The table that a test, suite or contract checks.
    table = models.ForeignKey(
        Asset, models.CASCADE, db_constraint=False, null=True, blank=True, related_name="checks"
    )
    source = models.CharField(max_length=MAX_SOURCE)  # who produced it
    status = models.CharField(max_length=16, choices=CheckStatus, blank=True)
    at = models.DateTimeField("time")  # never later than its report
    reported_at = models.DateTimeField()
    late_at = models.DateTimeField(null=True, editable=False)  # see `alerts.facts.uptime.lateness`
    token = token_field()
    updated_by = models.TextField(blank=True)
    is_bot = models.BooleanField(default=False)
    url = models.TextField("link", blank=True)
    data = models.JSONField()  # the other fields of its report
    changes = models.JSONField(null=True, blank=True)  # of an asset's details, or of a judged schema

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key"], name="event_once")]
        indexes = [
            models.Index(fields=["asset", "at"], name="event_history"),
            models.Index(fields=["at"], name="event_time"),
            *(rare_index(f"event_rare_{name}", [name, "at"], usual) for name, usual in _USUAL.items()),
        ]

    def __str__(self) -> str:
        return f"{self.get_type_display()} {self.pk}"


def own_results() -> models.QuerySet[Event]:
    """For a subquery: the results of the outer query's asset, newest first."""
    return Event.objects.filter(IS_RESULT, asset=models.OuterRef("pk")).order_by("-at", "-id")


class Schema(models.Model):
    """An asset's newest snapshot by one producer. Each has its own, since they spell types differently."""

    asset = models.ForeignKey(
        Asset, models.CASCADE, db_constraint=False, db_index=False, related_name="schemas"
    )
    producer = models.TextField()
    at = models.DateTimeField()
    columns = models.JSONField()
    # The last drift that this producer saw, so that another's sight of it is no news.
    drift = models.TextField(blank=True)
    drifted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["asset", "producer"], name="schema_once")]
