"""A source that is saved is polled at once, with its new settings."""

from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils import timezone

from alerts.intake.sources.models import PollState, Source


@receiver(post_save, sender=Source)
def _poll_afresh(instance: Source, **_: Any) -> None:
    now = timezone.now()
    afresh: dict[str, Any] = {"due_at": now, "lease": None}  # a poll under way stops at its next page
    if not instance.active:
        afresh |= {"failures": 0, "failing_since": None, "last_error": ""}
    if not PollState.objects.filter(source=instance).update(**afresh):
        PollState.objects.create(source=instance, watched_since=now, due_at=now)
