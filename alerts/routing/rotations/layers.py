"""People who take turns. Turns go by the wall clock, so a hand-over keeps its hour when the clocks change."""

from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from alerts.common.durations import read_duration
from deliveries.days_off import DaysOff, days_off
from deliveries.windows import Span, Window

_TURNS_IN_BLOCK = 256


class Turn(NamedTuple):
    people: tuple[str, ...]  # nobody outside working hours
    behind: tuple[str, ...]  # who would follow, in order
    until: datetime  # when to ask again


@dataclass(frozen=True)
class Layer:
    people: tuple[str, ...]
    start: datetime  # without a zone
    every: timedelta
    zone: ZoneInfo
    hours: tuple[time, time] | None = None  # without them, a working day runs from hand-over to hand-over
    days: frozenset[str] = frozenset()
    holidays: DaysOff = DaysOff()  # noqa: RUF009  (it is frozen)

    @classmethod
    def read(cls, stored: dict[str, Any], zone: str) -> "Layer":
        opens, _, closes = stored.get("hours", "").partition("-")
        return cls(
            tuple(stored["people"]),
            datetime.fromisoformat(stored["start"]),
            read_duration(stored["every"]),
            ZoneInfo(stored.get("timezone", zone)),
            (time.fromisoformat(opens), time.fromisoformat(closes)) if opens else None,
            frozenset(stored.get("days", ())),
            days_off(stored.get("holidays", ())),
        )

    def turn_at(self, moment: datetime) -> Turn:
        if moment < self._handover(0):
            return Turn((), (), self._handover(0))
        number = self._number_at(moment)
        until = self._handover(number + 1)
        if self._window:
            shift = self._next_shift(self._window, moment)
            if shift.start > moment:
                return Turn((), (), shift.start)
            until, number = min(until, shift.end), self._worked_before(number)
        first = number % len(self.people)
        return Turn((self.people[first],), self.people[first + 1 :] + self.people[:first], until)

    def _handover(self, number: int) -> datetime:
        return (self.start + self.every * number).replace(tzinfo=self.zone).astimezone(UTC)

    def _number_at(self, moment: datetime) -> int:
        number = (moment.astimezone(self.zone).replace(tzinfo=None) - self.start) // self.every
        while self._handover(number) > moment:  # around a clock change, the wall clock misleads
            number -= 1
        while self._handover(number + 1) <= moment:
            number += 1
        return number

    @cached_property
    def _window(self) -> Window | None:
        if not (self.hours or self.days or self.holidays):
            return None
        return Window(*(self.hours or (self.start.time(), self.start.time())), self.zone, self.days)

    def _next_shift(self, window: Window, moment: datetime) -> Span:
        shift = window.next_span(moment)
        while shift.start.astimezone(self.zone).date() in self.holidays:
            shift = window.next_span(shift.end)
        return shift

    def _worked_before(self, number: int) -> int:
        """A turn without working hours, such as a Sunday, is nobody's."""
        blocks, rest = divmod(number, _TURNS_IN_BLOCK)
        return sum(sum(_worked(self, block)) for block in range(blocks)) + sum(_worked(self, blocks)[:rest])

    def is_worked(self, number: int) -> bool:
        start, end = self._handover(number), self._handover(number + 1)
        return not self._window or max(start, self._next_shift(self._window, start).start) < end


@lru_cache(maxsize=4096)
def _worked(layer: Layer, block: int) -> bytes:
    return bytes(map(layer.is_worked, range(block * _TURNS_IN_BLOCK, (block + 1) * _TURNS_IN_BLOCK)))
