from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q

from alerts.common.durations import read_duration, spell_duration
from alerts.facts.catalog.models import Asset
from alerts.routing.escalation.schedule import EscalationStep, timetable

MAX_STEPS = 10
AUDIENCES = EscalationStep._fields[1:]
ROLES = {"owners": "Owners", "admins": "Admins"}


def check_delay(delay: timedelta) -> None:
    if not timedelta(minutes=1) <= delay <= timedelta(days=30):
        raise ValidationError("The delay must be between 1m and 30d.")


def check_summary_period(period: timedelta) -> None:
    if period:
        check_delay(period)


class Policy(models.Model):
    """What happens while nobody acknowledges. After an edit, call `configure.reconsider`."""

    name = models.CharField(max_length=100, unique=True)
    remind_every = models.DurationField(null=True, blank=True, validators=[check_delay])
    reminders = models.PositiveIntegerField(
        default=3, validators=[MinValueValidator(1), MaxValueValidator(100)], help_text="At most this many."
    )
    steps = models.JSONField(default=list, blank=True)  # as the configuration file has them

    class Meta:
        ordering = ["name"]
        verbose_name = "escalation policy"

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if not (self.remind_every or self.steps):
            raise ValidationError("A policy needs a reminder or a step.")
        if len(self.steps) > MAX_STEPS:
            raise ValidationError({"steps": f"A policy has at most {MAX_STEPS} steps."})
        for step in self.read_steps():
            check_delay(step.after)
            if step.is_reminder:
                raise ValidationError({"steps": f"The step after {spell_duration(step.after)} tells nobody."})

    def read_steps(self) -> list[EscalationStep]:
        return [EscalationStep(**step | {"after": read_duration(step["after"])}) for step in self.steps]

    def timetable(self) -> list[EscalationStep]:
        return timetable(self.read_steps(), self.remind_every, self.reminders)


def written_steps(steps: Iterable[EscalationStep]) -> list[dict[str, Any]]:
    return [
        {"after": spell_duration(step.after)}
        | {key: sorted(names) for key in AUDIENCES if (names := getattr(step, key))}
        for step in sorted(steps, key=lambda step: step.after)
    ]


class Handling(models.Model):
    """A workflow's policy and noise control. Without a row, all of it is off."""

    asset = models.OneToOneField(Asset, models.CASCADE, primary_key=True, related_name="handling")
    policy = models.ForeignKey(Policy, models.PROTECT, null=True, blank=True, related_name="workflows")
    after_failures = models.PositiveIntegerField(
        default=1, validators=[MinValueValidator(1), MaxValueValidator(1_000)]
    )
    # Empty for the default, and zero for no summaries; see `alerts.incidents.news`.
    summarise_every = models.DurationField(null=True, blank=True, validators=[check_summary_period])

    class Meta:
        verbose_name = "escalation and noise control"

    def __str__(self) -> str:
        return str(self.asset)


class Escalation(models.Model):
    """How far the latest run of one policy has got with one incident. `runs` says when one begins."""

    incident = models.ForeignKey(
        "inbox.Incident", models.CASCADE, db_constraint=False, db_index=False, related_name="escalations"
    )
    policy = models.ForeignKey(Policy, models.CASCADE, db_constraint=False, related_name="+")
    opening = models.PositiveIntegerField(default=0)  # the incident's, when it began
    started_at = models.DateTimeField()
    done_seconds = models.PositiveIntegerField(default=0)  # every step up to this delay has been taken
    due_at = models.DateTimeField(null=True)  # empty once it is over
    alert_id = models.BigIntegerField(default=0)  # of the latest alert that a step has told of

    class Meta:
        constraints = [models.UniqueConstraint(fields=["incident", "policy"], name="escalation_once")]
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="escalation_due")]


class Bookmark(models.Model):
    """One row: how far the log had got when escalations were last started."""

    entry_id = models.BigIntegerField()
