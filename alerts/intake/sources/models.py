from datetime import datetime, timedelta
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils import timezone

from alerts.common.fields import spelled_as_reported
from alerts.common.lengths import MAX_SOURCE
from alerts.intake.sources.registry import tool_choices, tools
from alerts.intake.sources.tool import Tool
from channels.models import WithSettings


class Source(WithSettings):
    name = models.CharField(
        max_length=MAX_SOURCE,
        unique=True,
        help_text="Its workflows are listed under this name, such as airflow-prod. It cannot change.",
    )
    type = models.CharField(max_length=32, choices=tool_choices)
    active = models.BooleanField(default=True, help_text="An inactive source is not polled.")
    every_minutes = models.PositiveSmallIntegerField(
        "minutes between polls", default=1, validators=[MinValueValidator(1), MaxValueValidator(24 * 60)]
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        self.name = spelled_as_reported(self.name)

    @property
    def provider(self) -> Tool:
        return tools()[self.type]

    @property
    def interval(self) -> timedelta:
        return timedelta(minutes=self.every_minutes)


class PollState(models.Model):
    """How far polling has come. It is apart from the source, so that saving either never undoes the other."""

    source = models.OneToOneField(Source, models.CASCADE, primary_key=True, related_name="state")
    watched_since = models.DateTimeField()
    due_at = models.DateTimeField()  # during a poll, when its lease runs out
    lease = models.UUIDField(null=True)
    read_until = models.DateTimeField(null=True)  # the start of the last poll that reached the end
    listed_at = models.DateTimeField(null=True)  # when all of its jobs were last listed
    notes = models.JSONField(default=dict)  # what the tool kept of that poll
    left_out = models.JSONField(default=dict)  # what could not be read and why, with when it was last seen
    failures = models.PositiveIntegerField(default=0)  # in a row
    failing_since = models.DateTimeField(null=True)
    last_error = models.TextField(blank=True)

    @property
    def omissions(self) -> list[tuple[datetime, str]]:
        """The latest first."""
        return sorted(
            ((datetime.fromisoformat(at), text) for text, at in self.left_out.items()), reverse=True
        )


@receiver(post_save, sender=Source)
def _poll_afresh(instance: Source, **_: Any) -> None:
    """A source that is saved is polled at once, with its new settings."""
    now = timezone.now()
    # Without its lease, a poll under way stops at its next page.
    afresh: dict[str, Any] = {"due_at": now, "lease": None, "listed_at": None}
    if not instance.active:
        afresh |= {"failures": 0, "failing_since": None, "last_error": ""}
    if not PollState.objects.filter(source=instance).update(**afresh):
        PollState.objects.create(source=instance, watched_since=now, due_at=now)
