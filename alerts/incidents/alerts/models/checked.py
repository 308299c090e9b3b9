"""Which alerts a check has looked at. A mark on each would write every alert twice.

Alerts are stored under one lock, so their ids commit in order; and a restore never reuses one.
"""

from collections.abc import Collection
from datetime import datetime

from django.db import models
from django.db.models import Max, Q


class CheckedRange(models.Model):
    """Alerts with ids from `first` to `last`, and when a check first looked at them."""

    first = models.BigIntegerField()
    last = models.BigIntegerField(unique=True)
    at = models.DateTimeField(null=True, db_index=True)  # empty for one alert that checks had to pass over

    def __str__(self) -> str:
        return f"Alerts {self.first} to {self.last}"


def unchecked() -> Q:
    """A condition for a query over alerts, as things stand now."""
    passed_over = list(CheckedRange.objects.filter(at=None).values_list("last", flat=True))
    newer = Q(id__gt=_last_noted())
    return newer | Q(id__among=passed_over) if passed_over else newer


def first_checked(alert_id: int) -> datetime | None:
    found = CheckedRange.objects.filter(last__gte=alert_id).order_by("last").first()
    return found.at if found and found.first <= alert_id else None


def note_checked(last: int, passed_over: Collection[int], at: datetime) -> None:
    """Of the alerts up to that id. Those that were checked before keep their time."""
    CheckedRange.objects.filter(at=None, last__lte=last).exclude(last__among=passed_over).update(at=at)
    first, ranges = _last_noted() + 1, []
    for pk in sorted(pk for pk in passed_over if pk >= first):
        ranges += [CheckedRange(first=first, last=pk - 1, at=at), CheckedRange(first=pk, last=pk)]
        first = pk + 1
    ranges.append(CheckedRange(first=first, last=last, at=at))
    CheckedRange.objects.bulk_create(each for each in ranges if each.first <= each.last)


def _last_noted() -> int:
    return int(CheckedRange.objects.aggregate(noted=Max("last", default=0))["noted"])
