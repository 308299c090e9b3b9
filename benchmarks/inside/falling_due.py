"""Bringing forward what would take hours."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from alerts.detection.expectations.models import Expectation
from alerts.facts.catalog.models import Asset
from alerts.facts.uptime.models import Uptime
from alerts.routing.escalation.models import Escalation
from deliveries.db.locks import alerts_lock
from deliveries.db.sql import insert_rows


def escalations(hours: int) -> None:
    with alerts_lock():
        Escalation.objects.update(started_at=F("started_at") - timedelta(hours=hours), due_at=timezone.now())


def runs(prefix: str) -> None:
    """These workflows should have run two hours ago."""
    now = timezone.now()
    due = now - timedelta(hours=2)
    ids = list(Asset.objects.filter(name__startswith=prefix).values_list("id"))
    shared = {"schedule": f"{due.minute} {due.hour} * * *", "since": due - timedelta(hours=1), "look_at": due}
    with alerts_lock():
        Uptime.objects.update(first_at=now - timedelta(days=1), back_at=None)
        insert_rows(Expectation, ["asset"], ids, shared=shared)
