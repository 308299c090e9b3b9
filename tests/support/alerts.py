"""Alerts that are raised directly."""

from datetime import timedelta

from django.utils import timezone

from alerts.incidents.alerts.models import Alert, Kind
from alerts.routing.raising import Finding, raise_alerts
from tests.support.factories import make_workflow


def raise_alert(title, severity="critical", workflow="load", age=timedelta(), kind=Kind.RUN_FAILED, **fields):
    now = timezone.now()
    finding = Finding(
        title, make_workflow(workflow).pk, kind, "test", severity, title, "", now - age, **fields
    )
    return Alert.objects.get(pk=raise_alerts([finding], now)[title])


def raise_many(count, prefix="storm", severity="critical"):
    now, asset = timezone.now(), make_workflow(prefix).pk
    titles = [f"{prefix} {number}" for number in range(count)]
    raise_alerts([Finding(t, asset, Kind.RUN_FAILED, "test", severity, t, "", now) for t in titles], now)
