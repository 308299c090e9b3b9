"""What will go wrong with a rotation in the next two weeks."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cached_property

from django.urls import reverse
from django.utils import timezone

from alerts.accounts.people.names import is_address
from alerts.insight.faults import Fault, Fix
from alerts.routing.channel_state import PATIENCE
from alerts.routing.handovers.models import ShiftNotice
from alerts.routing.rotations.rota import Rota
from alerts.routing.rotations.spells import joined
from alerts.routing.rules.wording import listed

AHEAD = timedelta(days=14)


def rotation_faults(now: datetime) -> list[Fault]:
    """Of every rotation. Times are in the reader's zone."""
    rota = Rota()
    by_name = sorted(rota.rotations, key=lambda pk: rota.rotations[pk].name.casefold())
    return RotationWarnings(rota, now).faults(by_name)


class RotationWarnings:
    def __init__(self, rota: Rota, now: datetime) -> None:
        self._rota, self._now = rota, now

    def of(self, rotation_id: int) -> list[str]:
        untold = [
            f'{person} has not been told of their shift in "{self._rota.rotations[pk]}", '
            "as none of their contact methods delivers"
            for pk, person in self._untold
            if pk == rotation_id
        ]
        return [*untold, *_ahead(self._rota, rotation_id, self._now)]

    def faults(self, rotation_ids: Iterable[int]) -> list[Fault]:
        return [
            Fault(text, (Fix("Open the rotation", reverse("on_call:detail", args=[pk])),))
            for pk in rotation_ids
            for text in self.of(pk)
        ]

    @cached_property
    def _untold(self) -> list[tuple[int, str]]:
        failing = ShiftNotice.objects.filter(failing_since__lte=self._now - PATIENCE)
        return sorted(set(failing.values_list("rotation", "user__email")))


def _ahead(rota: Rota, rotation_id: int, now: datetime) -> Iterator[str]:
    rotation, shifts = rota.rotations[rotation_id], joined(rota.shifts(rotation_id, now, now + AHEAD))
    if rotation.calendar_fault:
        yield f'The calendar of "{rotation}" cannot be read: {rotation.calendar_fault.rstrip(".")}'

    def fate(moment: datetime) -> str:
        answerers = rota.answerers(rotation_id, moment, False)
        who = listed(answerers.people, "and") if answerers.are_on_call else "the administrators"
        return f"Its alerts go to {who}"

    def when(start: datetime) -> str:
        return "now" if start == now else f"from {_time(start)}"

    if gaps := [shift for shift in shifts if not (shift.duty.people or shift.duty.gone)]:
        first, *later = gaps
        until = f" until {_time(first.end)}" if first.end < now + AHEAD else ""
        more = f". There {'is 1 more gap' if len(later) == 1 else f'are {len(later)} more gaps'} in two weeks"
        gap = f'Nobody is on call for "{rotation}" {when(first.start)}{until}'
        yield f"{gap}. {fate(first.start)}{more * bool(later)}"
    first_turns = {name: shift.start for shift in reversed(shifts) for name in shift.duty.gone}
    for name, start in sorted(first_turns.items(), key=lambda pair: pair[1]):
        if is_address(name):
            fault = f'{name} has the turn in "{rotation}" {when(start)}, but is not an active user'
        else:
            fault = f'The calendar of "{rotation}" has "{name}" {when(start)}, which names no user'
        yield f"{fault}. {fate(start)}"


def _time(moment: datetime) -> str:
    local = timezone.localtime(moment)
    return f"{local:%a} {local.day} {local:%b %H:%M}"
