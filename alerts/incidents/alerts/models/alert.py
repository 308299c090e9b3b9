from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from django.db import models
from django.db.models import Q
from django.urls import reverse

from alerts.common.alert_window import ALERT_WINDOW, is_history
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models.checked import first_checked
from alerts.incidents.alerts.models.incident import Incident
from alerts.incidents.alerts.models.sorts import USUAL, State, rare_sort_indexes
from channels.message import Severity


def is_news(now: datetime) -> Q:
    """The opposite of `is_history`, as a condition for a query over alerts."""
    return Q(occurred_at__gte=now - ALERT_WINDOW) | Q(late_at__gte=now - ALERT_WINDOW)


class Kind(models.TextChoices):
    RUN_FAILED = "run_failed"
    RUN_MISSED = "run_missed"
    RUN_OVERLONG = "run_overlong"
    RUN_TOO_SHORT = "run_too_short"
    BUILD_FAILED = "build_failed"
    LATENCY_THRESHOLD = "REPLICATION_LATENCY_THRESHOLD_EXCEEDED"
    ROW_COUNT_DRIFT = "ROW_COUNT_DRIFT_DETECTED"
    STALL = "DATA_FLOW_STALL_DETECTED"
    THROUGHPUT = "THROUGHPUT_ANOMALY_DETECTED"
    LATENCY_PATTERN = "LATENCY_ANOMALY_DETECTED"
    CHANNEL_FAILING = "channel_failing"
    SOURCE_UNREACHABLE = "source_unreachable"
    TOKEN_EXPIRY = "token_expiry"
    SERVICE_ALERT = "service_alert"
    SCHEMA_DRIFT = "schema_drift"
    TABLE_STALE = "table_stale"
    TABLE_VOLUME = "table_volume"
    TABLE_METRIC = "table_metric"
    # These are raised only for a rule.
    BUILD_SKIPPED = "build_skipped"
    RUN_STATUS = "run_status"
    TEST_FAILED = "test_failed"
    TEST_STATUS = "test_status"
    SUITE_FAILED = "suite_failed"
    SUITE_STATUS = "suite_status"
    CONTRACT_FAILED = "contract_failed"
    CONTRACT_STATUS = "contract_status"
    METRICS_UPDATED = "metrics_updated"
    ASSET_CHANGED = "asset_changed"


EXPECTATION_KINDS = frozenset({Kind.RUN_MISSED, Kind.RUN_OVERLONG, Kind.RUN_TOO_SHORT})
SMART_KINDS = frozenset(
    {Kind.LATENCY_THRESHOLD, Kind.ROW_COUNT_DRIFT, Kind.STALL, Kind.THROUGHPUT, Kind.LATENCY_PATTERN}
)
# The kinds that go to the channels picked for a workflow or a service.
WORKFLOW_KINDS = (
    frozenset({Kind.RUN_FAILED, Kind.SERVICE_ALERT, Kind.SOURCE_UNREACHABLE})
    | EXPECTATION_KINDS
    | SMART_KINDS
)
TEST_KINDS = frozenset({Kind.TEST_FAILED, Kind.TEST_STATUS})
BUILD_KINDS = frozenset({Kind.BUILD_FAILED, Kind.BUILD_SKIPPED})  # on a table, from a step of its run
RUN_KINDS = EXPECTATION_KINDS | BUILD_KINDS | {Kind.RUN_FAILED}
MONITOR_KINDS = frozenset({Kind.TABLE_STALE, Kind.TABLE_VOLUME, Kind.TABLE_METRIC})
# These are raised once and hold until they end, so no further alert shows that the problem goes on.
STANDING_KINDS = MONITOR_KINDS | frozenset(
    {Kind.RUN_MISSED, Kind.STALL, Kind.SERVICE_ALERT, Kind.CHANNEL_FAILING, Kind.SOURCE_UNREACHABLE}
)
# News that is no problem, such as a success. Nothing would ever end it, so it is raised as resolved.
INFORMATIONAL_KINDS = frozenset(
    {
        Kind.RUN_STATUS,
        Kind.TEST_STATUS,
        Kind.SUITE_STATUS,
        Kind.CONTRACT_STATUS,
        Kind.METRICS_UPDATED,
        Kind.ASSET_CHANGED,
    }
)
# What harms an asset and those downstream of it until it ends. No recovery ends a drift of the schema.
AFFECTING_KINDS = frozenset(Kind) - INFORMATIONAL_KINDS - {Kind.SCHEMA_DRIFT}


def kind_choices() -> list[tuple[str, str]]:
    return Kind.choices


class AlertQuerySet(models.QuerySet["Alert"]):
    def unresolved(self) -> "AlertQuerySet":
        return self.filter(resolved_at__isnull=True)

    def unresolved_builds(self) -> "AlertQuerySet":
        """In a form that the index of rare kinds answers."""
        rare = self.exclude(kind=USUAL["kind"])
        return rare.filter(kind__in=sorted(BUILD_KINDS), state__in=(State.OPEN, State.ACKNOWLEDGED))


class Alert(models.Model):
    key = models.TextField()  # names what was found, so that finding it again raises nothing
    asset = models.ForeignKey(
        Asset, models.CASCADE, db_constraint=False, db_index=False, related_name="alerts"
    )
    kind = models.CharField(max_length=64, choices=kind_choices)
    problem = models.TextField()  # with the asset, what repeats of this alert share and a recovery ends
    # Empty for an informational alert.
    incident = models.ForeignKey(
        Incident, models.CASCADE, db_constraint=False, db_index=False, null=True, related_name="alerts"
    )
    signature = models.CharField(max_length=16, blank=True)  # equal for alerts with the same error
    severity = models.CharField(max_length=16, choices=Severity)
    state = models.CharField(max_length=16, choices=State, default=State.OPEN)
    title = models.TextField()
    summary = models.TextField(blank=True)
    details = models.JSONField(default=dict, blank=True)
    run = models.ForeignKey(
        "workflows.Run", models.CASCADE, db_constraint=False, null=True, related_name="alerts"
    )
    streak = models.PositiveIntegerField(default=0)  # which failure in a row it is
    succeeded_at = models.DateTimeField(null=True)  # the last success before it
    withheld_for = models.TextField(blank=True)  # why it is only recorded, and never sent
    occurred_at = models.DateTimeField("occurred", db_index=True)
    raised_at = models.DateTimeField("raised")
    late_at = models.DateTimeField(null=True)
    acknowledged_at = models.DateTimeField("acknowledged", null=True)  # by itself: nobody gets it afterwards
    covered_at = models.DateTimeField(null=True)  # by its incident's acknowledgement: only webhooks get it
    acknowledged_by = models.CharField(max_length=254, blank=True)
    note = models.TextField(blank=True)
    resolved_at = models.DateTimeField("resolved", null=True)
    recovered_at = models.DateTimeField(null=True)  # when the problem ended, if Tocsin heard of that later

    objects = AlertQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key"], name="alert_once")]
        indexes = [
            models.Index(fields=["asset", "id"], name="alert_asset"),
            models.Index(fields=["incident", "id"], name="alert_incident"),
            models.Index(fields=["state", "id"], name="alert_state"),
            models.Index(fields=["asset"], condition=Q(resolved_at__isnull=True), name="alert_unresolved"),
            models.Index(fields=["late_at"], condition=Q(late_at__isnull=False), name="alert_late"),
            *rare_sort_indexes("alert"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("alerts:detail", args=[self.pk])

    def is_history(self, now: datetime) -> bool:
        """Until a check has seen it, its 24 hours cannot run out."""
        return self.checked_at is not None and is_history(self.occurred_at, now, self.late_at)

    @cached_property
    def checked_at(self) -> datetime | None:
        """When a check first looked at it."""
        return first_checked(self.pk)


class AlertRow(NamedTuple):
    """As much of an alert as routing needs."""

    id: int
    asset_id: int
    kind: str
    severity: str
    occurred_at: datetime
    withheld_for: str = ""


def alert_rows(alerts: models.QuerySet[Alert]) -> list[AlertRow]:
    """The oldest first."""
    return sorted(map(AlertRow._make, alerts.values_list(*AlertRow._fields)))
