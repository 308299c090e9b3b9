"""What orchestrators say of their workflows' schedules. It is kept apart from what people set, which wins."""

from collections.abc import Mapping
from datetime import datetime

from django.db.models import Q
from django.utils import timezone

from alerts.detection.expectations.configure import pause_changed
from alerts.detection.expectations.models import DECLARED_FIELDS, Declared, Expectation
from alerts.incidents.alerts.models import Alert, Kind
from alerts.routing.raising import resolve
from deliveries.db.locks import alerts_lock
from deliveries.db.sql import update_rows

_CHANGING = (*DECLARED_FIELDS, "since", "excuse", "look_at")


def declare(said: Mapping[int, Declared]) -> None:
    """By workflow. An alert about a run that is no longer expected is resolved."""
    with alerts_lock():
        now = timezone.now()
        stored = {expected.pk: expected for expected in Expectation.objects.filter(asset__among=said)}
        new, rows, retimed, switched = [], [], [], []
        for pk, declared in said.items():
            expected = stored.get(pk) or Expectation(asset_id=pk, since=now)
            if declared == expected.declared:
                continue
            if declared.paused != expected.declared.paused:
                switched.append(pk)
            before = expected.timing
            vars(expected).update(zip(DECLARED_FIELDS, declared, strict=True))
            if expected.timing != before:
                expected.since, expected.excuse, expected.look_at = now, "", now
                retimed.append(pk)
            if pk in stored:
                rows.append([pk, *(getattr(expected, name) for name in _CHANGING)])
            else:
                new.append(expected)
        Expectation.objects.bulk_create(new)
        update_rows(Expectation, ["asset", *_CHANGING], rows)
        if retimed:
            resolve(Alert.objects.filter(kind=Kind.RUN_MISSED, asset__among=retimed), now)
        if switched:
            pause_changed.send(Expectation, asset_ids=switched)


def withdraw(source: str) -> None:
    """Forget all that this source has said."""
    told = Expectation.objects.filter(
        ~Q(declared_schedule="") | Q(declared_paused=True), asset__source=source
    )
    with alerts_lock():
        declare(dict.fromkeys(told.values_list("pk", flat=True), Declared()))


def is_awaiting_verdict(source: str, now: datetime) -> bool:
    return Expectation.objects.filter(asset__source=source, look_at__lte=now).exists()
