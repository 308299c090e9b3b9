"""A rotation's page: some weeks of shifts in the reader's zone, and its overrides."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone

from alerts.accounts.roles import Permission
from alerts.insight.rotations import RotationWarnings
from alerts.routing.handovers.covering import may_withdraw, members_of
from alerts.routing.rotations.configure import booking_of
from alerts.routing.rotations.models import Rotation
from alerts.routing.rotations.spells import joined
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.shell import render_page
from alerts.web.rotations.views.shown import Display, ShownShift

SHOWN = timedelta(weeks=4)
FURTHEST = timedelta(days=3 * 366)  # either way


class Entry(NamedTuple):
    shift: ShownShift
    begins: bool  # on this day
    whose: str  # the person whose shift the reader may change; empty if there is none


class Day(NamedTuple):
    date: date
    entries: list[Entry]


@requires(Permission.READ)
def rotation_calendar(request: HttpRequest, pk: int) -> HttpResponse:
    rotation = get_object_or_404(Rotation.objects.defer("calendar_copy"), pk=pk)
    display, user, now = Display(), user_of(request), timezone.now()
    rota, today, members = display.rota, timezone.localdate(), members_of(rotation)
    first = _monday(request.GET.get("from", ""), today)
    # Wider than what is shown, so that a shift at the edge opens with its true start and end.
    shifts = joined(rota.shifts(pk, _midnight(first - SHOWN), _midnight(first + SHOWN * 2)))
    stored = list(rotation.overrides.filter(end__gt=min(now, _midnight(first))))
    shown = display.shifts(shifts, rota.people_of(pk), list(map(booking_of, stored)))
    may_take = user.can(Permission.MANAGE_NOTIFICATIONS) or user.email in members
    overrides = [
        (
            one,
            display.person(one.person),
            one.instead_of and display.person(one.instead_of),
            may_withdraw(user, one),
        )
        for one in stored
        if one.end > now
    ]
    context = {
        "title": rotation.name,
        "rotation": rotation,
        "standing": display.standing(pk, now),
        "warnings": RotationWarnings(rota, now).of(pk),
        "days": list(_days(shown, first, user.email, may_take)),
        "today": today,
        "is_present": first == _monday("", today),
        "earlier": first - SHOWN,
        "later": first + SHOWN,
        "overrides": overrides,
        "may_override": may_take,
        "layers": [layer | {"people": display.people(layer["people"])} for layer in rotation.layers],
    }
    return render_page(request, "on_call/detail.html", context)


def _monday(asked: str, today: date) -> date:
    day = today
    with suppress(ValueError):
        day = min(max(date.fromisoformat(asked), today - FURTHEST), today + FURTHEST)
    return day - timedelta(days=day.weekday())


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_current_timezone()).astimezone(UTC)


def _days(shifts: Sequence[ShownShift], first: date, reader: str, may_take: bool) -> Iterator[Day]:
    now = timezone.now()

    def whose(shift: ShownShift) -> str:
        people = [person.address for person in shift.people if shift.end and shift.end > now]
        return reader if reader in people else people[0] if people and may_take else ""

    for day in (first + timedelta(days=number) for number in range(SHOWN.days)):
        start, end = _midnight(day), _midnight(day + timedelta(days=1))
        within = (one for one in shifts if one.start < end and (one.end or end) > start)
        yield Day(day, [Entry(one, one.start >= start, whose(one)) for one in within])
