from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse

from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models.sorts import State, rare_sort_indexes
from channels.message import Severity


class Incident(models.Model):
    """One lasting problem of one asset, with all its repeats. `alerts.incidents.life` says how it changes."""

    # Without constraints: checking them would slow a storm, and make readers wait for row locks.
    asset = models.ForeignKey(
        Asset, models.CASCADE, db_constraint=False, db_index=False, related_name="incidents"
    )
    problem = models.TextField()
    # These four are its latest alert's.
    kind = models.CharField(max_length=64)
    title = models.TextField()
    summary = models.TextField(blank=True)
    signature = models.CharField(max_length=16, blank=True)
    severity = models.CharField(max_length=16, choices=Severity)  # `worst`, unless someone has changed it
    worst = models.CharField(max_length=16, choices=Severity)  # the highest that was reported
    state = models.CharField(max_length=16, choices=State, default=State.OPEN)
    opening = models.PositiveIntegerField(default=0)  # how often it has become news again for everyone
    alert_count = models.PositiveIntegerField(default=0)
    opened_at = models.DateTimeField()
    last_alert_at = models.DateTimeField()
    flapping = models.BooleanField(default=False)
    recovered_at = models.DateTimeField(null=True)  # since when it is healthy
    resolved_at = models.DateTimeField(null=True)
    resolved_by = models.CharField(max_length=254, blank=True)  # empty for a recovery
    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_by = models.CharField(max_length=254, blank=True)
    acknowledged_until = models.DateTimeField(null=True)  # empty once it covers no further failure
    failed_again = models.BooleanField(default=False)  # since it was acknowledged
    assignee = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        db_constraint=False,
        db_index=False,
        null=True,
        related_name="+",
    )
    note = models.TextField(blank=True)  # the last that anyone wrote
    detached = models.BooleanField(default=False)  # someone said that it follows from nothing
    # A monitor opened it, and no rule has matched. Nullable, or SQLite would copy the table to add it.
    unasked = models.BooleanField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["asset", "problem"], condition=Q(resolved_at__isnull=True), name="incident_once"
            )
        ]
        indexes = [
            models.Index(fields=["asset", "resolved_at"], name="incident_asset"),
            models.Index(fields=["state", "id"], name="incident_state"),
            models.Index(fields=["assignee"], condition=Q(assignee__isnull=False), name="incident_assigned"),
            models.Index(
                fields=["acknowledged_until"],
                condition=Q(acknowledged_until__isnull=False),
                name="incident_acknowledged",
            ),
            models.Index(
                fields=["recovered_at"],
                condition=Q(recovered_at__isnull=False, resolved_at__isnull=True),
                name="incident_recovering",
            ),
            models.Index(
                fields=["resolved_at"], condition=Q(resolved_at__isnull=False), name="incident_resolved"
            ),
            *rare_sort_indexes("incident"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("incidents:detail", args=[self.pk])

    @property
    def assignee_label(self) -> str:
        user = self.assignee
        return "" if not user else user.email if user.is_active else f"{user.email} (inactive)"


class Activity(models.Model):
    """A line of an incident's timeline. Its alerts and their messages have rows of their own."""

    class Action(models.TextChoices):
        ACKNOWLEDGED = "acknowledged"
        RESOLVED = "resolved"
        REOPENED = "reopened"
        ASSIGNED = "assigned"
        COMMENTED = "commented"
        SEVERITY_CHANGED = "severity_changed", "Severity changed"
        DETACHED = "detached"

    incident = models.ForeignKey(Incident, models.CASCADE, db_constraint=False, related_name="activities")
    at = models.DateTimeField()
    action = models.CharField(max_length=16, choices=Action)
    by = models.CharField(max_length=254, blank=True)  # empty for Tocsin itself
    detail = models.TextField(blank=True)  # in Tocsin's words, such as "For 8h"
    note = models.TextField(blank=True)  # in the person's
    until = models.DateTimeField(null=True)  # the end of an acknowledgement that has one
    severity = models.CharField(max_length=16, choices=Severity, blank=True)  # that someone set

    def __str__(self) -> str:
        return f"{self.get_action_display()} at {self.at}"
