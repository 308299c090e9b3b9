"""Letting time pass with Tocsin up or down, and reporting batches."""

from datetime import timedelta

from django.utils import timezone

from alerts.detection.judging import judge_backlog
from alerts.detection.smart.reports import BATCH_REPORTS
from alerts.detection.smart.store import store_batches
from alerts.facts.uptime.heartbeat import beat
from alerts.facts.uptime.models import Uptime
from alerts.incidents.alerts.models import Alert
from alerts.system.tasks import check_expectations, check_stalls, check_tables


def wait(clock, **length):
    """Tocsin stays up for this long, and then its periodic checks run."""
    clock.shift(timedelta(**length))
    now = {"until": timezone.now()}
    Uptime.objects.update_or_create(pk=1, defaults=now, create_defaults={"first_at": ago(days=365), **now})
    look()


def be_down(clock, **length):
    beat()
    clock.shift(timedelta(**length))
    look()


def look():
    beat()
    check_stalls()
    check_expectations()
    check_tables()


def batch(entity="invoices", pipeline="orders_cdc", **fields):
    return {"pipeline": pipeline, "entity": entity, "rows": 1000, **fields}


def feed(*batches):
    """Store the batches and judge them, as a worker would."""
    store_batches(BATCH_REPORTS.validate_python(list(batches)))
    judge_backlog()


def ago(**length):
    return timezone.now() - timedelta(**length)


def alerts(*fields):
    return list(Alert.objects.order_by("id").values_list(*(fields or ("kind", "state"))))
