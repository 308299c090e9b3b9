"""Reading the rotations' calendars again. One that cannot be read keeps its last good copy."""

from contextlib import suppress
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from alerts.routing.rotations.calendars import CalendarError, fetch_calendar
from alerts.routing.rotations.configure import take_calendar
from alerts.routing.rotations.models import Rotation

READ_EVERY = timedelta(minutes=10)


def refresh_calendars() -> None:
    now = timezone.now()
    following = Rotation.objects.exclude(sealed_calendar="", calendar_copy="")
    for rotation in following.filter(Q(calendar_read_at=None) | Q(calendar_read_at__lte=now - READ_EVERY)):
        refresh_calendar(rotation)


def refresh_calendar(rotation: Rotation) -> str:
    """Returns what went wrong, if anything. A file is read again too, as its events repeat and users come."""
    fault, url = "", rotation.calendar_url
    try:
        take_calendar(rotation, fetch_calendar(url) if url else rotation.calendar_copy)
    except CalendarError as error:
        fault = str(error)
        if url and rotation.calendar_copy:
            with suppress(CalendarError):
                take_calendar(rotation, rotation.calendar_copy)
    Rotation.objects.filter(pk=rotation.pk).update(calendar_read_at=timezone.now(), calendar_fault=fault)
    return fault
