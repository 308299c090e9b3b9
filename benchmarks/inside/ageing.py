"""Giving retention something to do."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from alerts.facts.catalog.models import Asset
from alerts.facts.uptime.models import Uptime
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Activity, Alert, Incident
from alerts.system.turns import ask_for_turns


def age(prefix: str, days: int) -> None:
    """Move the history of these workflows into the past."""
    assets = Asset.objects.filter(name__startswith=prefix)
    for rows, fields in (
        (Run.objects.filter(asset__in=assets), ("at", "reported_at")),
        (Alert.objects.filter(asset__in=assets), ("occurred_at", "raised_at", "resolved_at")),
        (Incident.objects.filter(asset__in=assets), ("opened_at", "resolved_at")),
        (Activity.objects.filter(incident__asset__in=assets), ("at",)),
    ):
        rows.update(**{field: F(field) - timedelta(days=days) for field in fields})


def ask_for_retention() -> None:
    Uptime.objects.update(back_at=None, outages=[])  # it does not run just after an outage
    ask_for_turns(
        PeriodicTask.objects.filter(task="tocsin.prune").values_list("id", flat=True), timezone.now()
    )
