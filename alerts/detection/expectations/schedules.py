"""When a run is due. Results are in UTC, because Python adds and compares local times by the wall clock."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from cronsim.cronsim import RANGES, Field

from alerts.common.durations import read_duration, spell_duration
from deliveries.windows import HolidayWindow

DAY = timedelta(days=1)
SHORTEST_INTERVAL = timedelta(seconds=10)
# Clocks differ, so a run that starts this much before its time still counts.
EARLY = timedelta(minutes=5)

# Parsing is most of the cost of looking at a workflow, and each is asked several times in a row.
_CACHED = 2_048
_ANY_TIME = datetime(2001, 1, 1, tzinfo=UTC)
_NAMED = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "midnight": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "quarterly": "0 0 1 */3 *",
    "yearly": "0 0 1 1 *",
    "annually": "0 0 1 1 *",
}
# Without the @ these name no hour, and midnight would be wrong for most jobs.
_HOW_OFTEN = {
    "hourly": timedelta(hours=1),
    "daily": DAY,
    "nightly": DAY,
    "weekly": 7 * DAY,
    "monthly": 31 * DAY,
    "quarterly": 92 * DAY,
    "yearly": 366 * DAY,
    "annually": 366 * DAY,
}
_FIELDS = (Field.MINUTE, Field.HOUR, Field.DAY, Field.MONTH, Field.DOW)
_RANGE = re.compile(r"(\w+)-(\w+)(/\d+)?")
_HOW = "Give a cron expression such as 0 2 * * *, or an interval such as every 15m."


@dataclass(frozen=True)
class Cron:
    expression: str
    zone: ZoneInfo

    def __str__(self) -> str:
        return self.expression

    def in_words(self) -> str:
        return CronSim(self.expression, _ANY_TIME).explain()

    def after(self, moment: datetime) -> datetime:
        return _cron_after(self.expression, self.zone, moment.astimezone(UTC))

    def is_due_between(self, first: datetime, last: datetime) -> bool:
        return self.after(first) <= last

    def next_due(self, since: datetime, last_start: datetime | None) -> datetime:
        """The first time after `since` that no run has answered."""
        due = self.after(max(since, last_start or since))
        if last_start and due - last_start <= EARLY:
            following = self.after(due)
            if due - last_start <= (following - due) / 4:
                return following
        return due

    def since_skipping(self, due: datetime, until: datetime) -> datetime:
        """The `since` that leaves out the run that is `due`, in a rest which lasts `until` then."""
        return max(due, until - datetime.resolution)


@lru_cache(maxsize=_CACHED)
def _cron_after(expression: str, zone: ZoneInfo, moment: datetime) -> datetime:
    # In the hour that comes twice, a time of its first pass may be offered again.
    times = (time.astimezone(UTC) for time in CronSim(expression, moment.astimezone(zone)))
    return next(time for time in times if time > moment)


@dataclass(frozen=True)
class Interval:
    length: timedelta
    zone: ZoneInfo

    def __str__(self) -> str:
        return f"every {spell_duration(self.length)}"

    def in_words(self) -> str:
        return f"{spell_duration(self.length)} after the last start"

    def next_due(self, since: datetime, last_start: datetime | None) -> datetime:
        # Whole days follow the zone's clock, so one of them may have 23 or 25 hours.
        clock = UTC if self.length % DAY else self.zone
        return (max(since, last_start or since).astimezone(clock) + self.length).astimezone(UTC)

    def since_skipping(self, due: datetime, until: datetime) -> datetime:
        # A job of whole days keeps its hour. Any other may take up its rhythm anew.
        return max(due, until) if self.length % DAY else due


Schedule = Cron | Interval


def next_working_due(
    schedule: Schedule, holidays: HolidayWindow, since: datetime, last_start: datetime | None
) -> datetime:
    """This ends, since the dates are few and the countries' calendars stop in 2100."""
    due = schedule.next_due(since, last_start)
    while holiday := holidays.span_at(due):
        due = schedule.next_due(schedule.since_skipping(due, holiday.end), last_start)
    return due


@lru_cache(maxsize=_CACHED)
def read_schedule(text: str, zone: str = "UTC") -> Schedule:
    """Raises ValueError with a sentence for the person who typed it."""
    typed = " ".join(text.split())
    word = typed.lower()
    if word in _HOW_OFTEN:
        return Interval(_HOW_OFTEN[word], ZoneInfo(zone))
    if expression := _NAMED.get(word.removeprefix("@")):
        return Cron(expression, ZoneInfo(zone))
    if word.removeprefix("@").startswith("every "):
        length = word.partition(" ")[2]
        return _interval(length if length[0].isdigit() else f"1 {length}", zone)
    if len(typed.split()) != 5:
        return _interval(typed, zone)
    typed = " ".join(
        ",".join(_plain(term, field) for term in part.split(","))
        for part, field in zip(typed.split(), _FIELDS, strict=True)
    )
    try:
        next(CronSim(typed, _ANY_TIME))
    except CronSimError as error:
        raise ValueError(f"{error}. {_HOW}") from None
    except StopIteration:
        raise ValueError("No date matches this cron expression.") from None
    return Cron(typed, ZoneInfo(zone))


def _plain(term: str, field: Field) -> str:
    """One term of a field, without what schedulers accept and CronSim does not."""
    if term == "?" and field in (Field.DAY, Field.DOW):
        return "*"
    if found := _RANGE.fullmatch(term):
        first, last, step = found.groups("")
        with suppress(CronSimError):
            start, end = field.int(first.upper()), field.int(last.upper())
            if start > end == 0 and field is Field.DOW:  # Sunday is both 0 and 7
                return f"{first}-7{step}"
            if start > end and not step:  # schedulers differ on how a step goes round
                values = range(7) if field is Field.DOW else RANGES[field]
                return ",".join(str(value) for value in values if value >= start or value <= end)
    return term


def _interval(text: str, zone: str) -> Interval:
    try:
        length = read_duration(text)
    except ValueError:
        raise ValueError(f"{_HOW} Cron takes five fields, and an interval up to a year.") from None
    if length < SHORTEST_INTERVAL:
        raise ValueError(f"An interval must be at least {spell_duration(SHORTEST_INTERVAL)}.")
    return Interval(length, ZoneInfo(zone))
