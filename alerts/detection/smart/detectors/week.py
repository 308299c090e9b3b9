"""Throughput at normal and low sensitivity, in the light of the entity's week.

Batches that come hours apart are loads, and their week alone judges them. Faster ones are judged by the
stream's band, which their week widens where it expects a swing and narrows where it is sure.
"""

from copy import deepcopy
from datetime import UTC, datetime
from typing import NamedTuple, NotRequired, TypedDict

from . import loads
from .loads.history import CLOSEST
from .records import Band, Breach
from .sensitivity import widening
from .settings import DetectorSettings
from .wording import beside_week

HOUR = 3_600
SPARSE = 2.5 * HOUR
GAPS_KEPT = 15
# A fast series has many chances to stray. Its week fires only where the band begins above
# the first of these shares of the expected rows, and only for a batch off by the second, in proportion.
SURE, CLEAR = 0.4, 0.6
FAST_WIDENING = 1.4


class Hour(TypedDict):
    """A stream's hour counts as one load, the size of its smallest batch."""

    at: float  # its middle
    lowest: float
    band: list[float] | None
    # Worked out once, and only when a batch needs them.
    below: NotRequired[str | None]  # what is usual, in words, if a batch under the band has no excuse
    around: NotRequired[list[list[float]]]  # the bands of this hour and its neighbours


class Week(TypedDict):
    loads: loads.History
    gaps: list[int]  # the latest, in seconds
    hour: NotRequired[Hour]


class Ruling(NamedTuple):
    band: Band | None
    breach: Breach | None
    is_load: bool = False  # one ordinary load ends an episode; a stream needs several batches


def start() -> Week:
    return {"loads": {}, "gaps": []}


def observe(
    week: Week,
    settings: DetectorSettings,
    calendar: loads.Calendar,
    rows: float,
    at: float,
    elapsed: float,
    stream: Ruling,
) -> Ruling:
    """Learn from a batch, and give the last word on it. `stream` is what the stream's band made of it."""
    if week["loads"].get("last", 0) > at + HOUR:
        week.pop("hour", None)
        loads.rewind(week["loads"], _moment(at), calendar)
    gaps = week["gaps"]
    if elapsed:
        gaps.append(int(elapsed))
        del gaps[:-GAPS_KEPT]
    gap = _gap(week)
    if gap < CLOSEST * 60:
        return _observe_stream(week, settings, calendar, rows, at, stream)
    _close_hour(week, settings, calendar)
    moment = _moment(at)
    verdict = loads.judge(week["loads"], moment, rows, calendar, widening=_widening(settings, gap))
    own = Ruling(verdict.band, _breach(rows, verdict), gap >= SPARSE)
    if gap >= SPARSE:
        # The first weekend is no evidence of anything.
        if verdict.is_settled or own.breach or moment.astimezone(calendar.zone).weekday() >= 5:
            return own
        return own if verdict.band and not stream.band else _unless_expected(stream, verdict.band, rows)
    if own.breach and verdict.band and _is_clear(verdict.band, rows):
        return own
    return _narrowed(_unless_expected(stream, verdict.band, rows), verdict.band)


def band(
    week: Week, settings: DetectorSettings, calendar: loads.Calendar, at: float, stream: Band | None
) -> Band | None:
    """For the next batch."""
    gap = _gap(week)
    usual = loads.expect(week["loads"], _moment(at), calendar, widening=_widening(settings, gap))
    if gap >= SPARSE:
        return usual or stream
    if usual and stream and not stream.low <= usual.expected <= stream.high:
        return _joined(stream, usual)
    return _narrowed(Ruling(stream, None), usual).band


def accept(week: Week, settings: DetectorSettings, calendar: loads.Calendar, at: datetime) -> None:
    if "hour" in week:
        _close_hour(week, settings, calendar)
        at = _moment(_middle_of_hour(at.timestamp()))
    loads.accept(week["loads"], at, calendar)


def _middle_of_hour(at: float) -> float:
    return at - at % HOUR + HOUR / 2


def _gap(week: Week) -> float:
    gaps = week["gaps"]
    return sorted(gaps)[len(gaps) // 2] if gaps else SPARSE


def _moment(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)


def _widening(settings: DetectorSettings, gap: float = 0) -> float:
    return widening(settings) * (1 if gap >= SPARSE else FAST_WIDENING)


def _is_sure(usual: Band) -> bool:
    return usual.low > SURE * usual.expected


def _floor(usual: Band) -> float:
    """Below it, the week calls a fast series' batch too small. If it is not sure, only an empty one is."""
    return min(usual.low, usual.expected * (CLEAR if _is_sure(usual) else 0.001))


def _is_clear(usual: Band, rows: float) -> bool:
    return rows < _floor(usual) or (_is_sure(usual) and rows * CLEAR > usual.expected)


def _breach(rows: float, verdict: loads.Verdict) -> Breach | None:
    if verdict.band and verdict.direction:
        return beside_week(rows, verdict.band, verdict.direction, verdict.usually)
    return None


def _joined(stream: Band, usual: Band) -> Band:
    return Band(min(stream.low, usual.low), usual.expected, max(stream.high, usual.high))


def _unless_expected(stream: Ruling, usual: Band | None, rows: float) -> Ruling:
    """No breach, if the week foretold a swing out of the stream's band and the batch is where it said."""
    if stream.breach and stream.band and usual and usual.low <= rows <= usual.high:
        middle = (stream.band.expected + rows) / 2
        if usual.expected > middle if rows > middle else usual.expected < middle:
            return Ruling(_joined(stream.band, usual), None)
    return stream


def _narrowed(stream: Ruling, usual: Band | None) -> Ruling:
    if stream.band and usual and not stream.breach and stream.band.low < _floor(usual) < stream.band.expected:
        return Ruling(stream.band._replace(low=_floor(usual)), None)
    return stream


def _observe_stream(
    week: Week, settings: DetectorSettings, calendar: loads.Calendar, rows: float, at: float, stream: Ruling
) -> Ruling:
    hour, middle = week.get("hour"), _middle_of_hour(at)
    if hour is None or hour["at"] != middle:
        _close_hour(week, settings, calendar)
        expected = loads.expect(week["loads"], _moment(middle), calendar, widening=_widening(settings))
        hour = week["hour"] = {"at": middle, "lowest": rows, "band": list(expected) if expected else None}
    elif rows < hour["lowest"]:
        hour["lowest"] = rows
    if not hour["band"]:
        return stream
    usual = Band(*hour["band"])
    if rows < _floor(usual):
        if "below" not in hour:
            trial = deepcopy(week["loads"])
            verdict = loads.judge(trial, _moment(middle), rows, calendar, widening=_widening(settings))
            hour["below"] = verdict.usually if verdict.direction else None
        if hour["below"]:
            top = max(usual.high, stream.band.high if stream.band else 0)
            limits = usual._replace(high=top)
            return Ruling(limits, beside_week(rows, limits, "down", hour["below"]))
        return _unless_expected(stream, usual._replace(low=rows, expected=rows), rows)
    if not stream.breach:
        return _narrowed(stream, usual)
    if "around" not in hour:
        times = (_moment(middle + shift) for shift in (-HOUR, HOUR))
        nearby = (loads.expect(week["loads"], time, calendar, widening=_widening(settings)) for time in times)
        hour["around"] = [list(one) for one in (usual, *nearby) if one]
    for one in hour["around"]:
        if not (ruling := _unless_expected(stream, Band(*one), rows)).breach:
            return ruling
    return stream


def _close_hour(week: Week, settings: DetectorSettings, calendar: loads.Calendar) -> None:
    if hour := week.pop("hour", None):
        at = _moment(hour["at"])
        loads.judge(week["loads"], at, hour["lowest"], calendar, widening=_widening(settings))
        week["loads"]["crowded"] = calendar.minute(at)
