"""Moments in time, with the order of day and month decided once for a file."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

from alerts.intake.files.dates import readings
from alerts.intake.files.options import Options
from alerts.intake.files.source import quoted

LONGEST_TIME = 80
CLOCK = re.compile(
    r"""(?:T|(?<![\d:]))(?P<hour>\d\d?)
    (?: :(?P<minute>\d\d) (?: :(?P<second>\d\d) (?:[.,](?P<fraction>\d+))? )? | (?=\ ?[ap]\.?m\b) )
    (?: \ ?(?P<half>[ap])\.?m\b\.? )?
    (?: \ ?(?:UTC|GMT)?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?\b (?:\ \(.*\)|\ [A-Z]{3,4}$)?
      | \ ?(?P<zone>Z|UTC|GMT|(?-i:[A-Z]{1,3}T))\b )?""",
    re.VERBOSE | re.IGNORECASE,
)
_NUMBER = re.compile(r"(\d+)(?:[.,]\d+)?")
_COMPACT = re.compile(r"((?:19|20)\d{6})(?:T|(?=\d{4}$|\d{6}$))(\d\d)(\d\d)(\d\d)?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECONDS_BY_DIGITS: dict[int, int | Decimal] = {
    9: 10**6,
    10: 10**6,
    13: 1000,
    16: 1,
    19: Decimal("0.001"),
}
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
_SPREADSHEET_DAYS = range(32874, 73051)  # 1990 to 2099
_ORDER_NAMES = {"dmy": "day", "mdy": "month"}


def is_time(cell: str) -> bool:
    try:
        return _count(cell) is not None or bool(readings(_split(cell)[0]))
    except ValueError:
        return False


class Times:
    """`cells` gives all the file's times. It is read only as far as it takes to settle the order."""

    def __init__(self, options: Options, cells: Callable[[], Iterable[str]]) -> None:
        self._zone = options.timezone
        self._order: str | None = options.date_order
        self._cells = cells
        self._previous: datetime | None = None

    def read(self, cell: str) -> datetime:
        """The moment in UTC."""
        try:
            # Without the dashes, `fromisoformat` would take some epoch times for dates.
            moment = datetime.fromisoformat(cell) if cell[4:8:3] == "--" else None
        except ValueError:
            moment = None
        try:
            moment = moment or _count(cell) or self.spelled(cell)
            self._previous = moment.astimezone(UTC) if moment.tzinfo else self._in_zone(moment)
        except OverflowError:
            raise ValueError(f"{quoted(cell)} is out of range") from None
        return self._previous

    def _in_zone(self, local: datetime) -> datetime:
        if self._zone is UTC:
            return datetime.combine(local, local.time(), UTC)
        first = datetime.combine(local, local.time(), self._zone).astimezone(UTC)
        second = local.replace(tzinfo=self._zone, fold=1).astimezone(UTC)
        # When clocks go back an hour comes twice, and the time read before shows which is meant.
        if first < second and self._previous and abs(second - self._previous) < abs(first - self._previous):
            return second
        return first

    def spelled(self, cell: str) -> datetime:
        """The moment as written, which has no zone unless the text gives one."""
        day, clock = _split(cell)
        found = readings(day)
        try:
            time_of_day = _time_of_day(clock) if clock else time()
        except ValueError:
            found = {}
        if not found:
            raise ValueError(f"{quoted(cell)} is not a date and time; write it as 2027-01-31 14:05:00")
        moment = datetime.combine(self._choose(cell, found), time_of_day)
        return self._in_named_zone(moment, clock["zone"]) if clock and clock["zone"] else moment

    def _choose(self, cell: str, found: dict[str, date]) -> date:
        if found.get("dmy") == found.get("mdy"):
            return found["dmy"]
        self._order = self._order or self._decide(cell)
        if self._order not in found:
            raise ValueError(
                f"{quoted(cell)} is no date in a file that puts the {_ORDER_NAMES[self._order]} first"
            )
        return found[self._order]

    def _decide(self, cell: str) -> str:
        for other in self._cells():
            if len(found := readings(_split(other)[0])) == 1:
                return next(iter(found))
        if "." in _split(cell)[0]:
            return "dmy"  # wherever dates are written with dots, the day comes first
        raise ValueError(
            f"{quoted(cell)} may have the day or the month first, and no other row settles it;"
            " give --date-order dmy or --date-order mdy"
        )

    def _in_named_zone(self, local: datetime, name: str) -> datetime:
        if name.upper() in ("Z", "UTC", "GMT"):
            return local.replace(tzinfo=UTC)
        for fold in (0, 1):
            if (moment := local.replace(tzinfo=self._zone, fold=fold)).tzname() == name:
                return moment
        # CST and IST each name several zones.
        raise ValueError(
            f"{name} is not in use in {self._zone} on {local:%Y-%m-%d}; give its zone as --timezone"
        )


def _count(cell: str) -> datetime | None:
    """A number counted from the Unix epoch, or a spreadsheet's day number."""
    if not (number := _NUMBER.fullmatch(cell)):
        return None
    count, digits = Decimal(cell.replace(",", ".")), len(number[1])
    if digits in _MICROSECONDS_BY_DIGITS:
        return _EPOCH + timedelta(microseconds=int(count * _MICROSECONDS_BY_DIGITS[digits]))
    if digits == 5 and int(count) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(count * 86400))
    return None


def _split(cell: str) -> tuple[str, re.Match[str] | None]:
    """The text of the day, and the time of day."""
    if len(cell) > LONGEST_TIME:
        return "", None
    text = " ".join(unicodedata.normalize("NFKC", cell).split())
    if compact := _COMPACT.match(text):
        text = f"{compact[1]} {compact[2]}:{compact[3]}:{compact[4] or '00'}{text[compact.end() :]}"
    if clock := CLOCK.search(text):
        text = f"{text[: clock.start()]} {text[clock.end() :]}"
    return text.strip(" ,"), clock


def _time_of_day(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if half := clock["half"]:
        if hour > 12:
            raise ValueError(hour)
        hour = hour % 12 + (12 if half in "pP" else 0)
    zone = None
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(-offset if clock["sign"] == "-" else offset)
    microsecond = int((clock["fraction"] or "").ljust(6, "0")[:6])
    return time(hour, int(clock["minute"] or 0), int(clock["second"] or 0), microsecond, zone)
