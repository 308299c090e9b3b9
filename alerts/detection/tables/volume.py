"""A monitor of rows or of a metric takes in a load. Nothing here reads the database or the clock."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from alerts.detection.smart.detectors import loads
from alerts.detection.smart.detectors.loads import Calendar
from alerts.detection.tables.models import Measure
from alerts.detection.tables.points import Point
from alerts.detection.tables.tables import NewReading, Table, Watched

# A count that is reported again sooner than this is another look at the same load.
LOOKED_AGAIN = timedelta(hours=12)
_MOVES_KEPT = 60
_LEAST_RISES = 3
_RISES_TO_A_FALL = 10


class Outcome(NamedTuple):
    reading: NewReading
    is_normal: bool  # a load that could not be judged is neither normal nor outside its band
    sentence: str = ""


def is_same_count(monitor: Watched, point: Point) -> bool:
    """Call it before the monitor's `heard_at` moves."""
    report = point.report
    is_a_look = report.is_observed or (
        not report.tells_of_load and report.at - monitor.heard_at < LOOKED_AGAIN
    )
    return is_a_look and point.value == monitor.state.get("value")


def take(monitor: Watched, point: Point, table: Table, calendar: Calendar) -> Outcome | None:
    """None if it holds nothing new."""
    state, at, value = monitor.state, point.at, point.value or 0
    if monitor.last_at and at <= monitor.last_at:
        if at < monitor.last_at or monitor.measure != Measure.ROW_COUNT or value == state["value"]:
            return None
        at = point.report.at  # the count has changed since that load
    elif monitor.measure == Measure.ROW_COUNT and is_same_count(monitor, point):
        return None

    if monitor.measure == Measure.ROW_COUNT:
        outcome = _of_total(state, at, value, calendar)
    elif monitor.measure == Measure.METRIC:
        outcome = _outcome(
            loads.judge(state.setdefault("loads", {}), at, value, calendar, unit=""), at, value
        )
    elif point.report.is_build:
        if _is_extra(state, at, calendar):
            return _top_up(state, at, value)
        value += state.pop("extra", 0)
        outcome = _of_rows(state, at, value, calendar)
    else:
        outcome = _of_rows(state, at, value, calendar)
    state |= {"value": value, "limited": point.is_limited, "low": outcome.reading.low}
    if table.limits.min_rows is not None and monitor.measure != Measure.METRIC:
        return by_limit(monitor, at, table.limits.min_rows, calendar)
    return outcome


def by_limit(monitor: Watched, at: datetime, least: int, calendar: Calendar) -> Outcome:
    """Of its last load. The table's other counts go on learning, and raise nothing."""
    value = monitor.state["value"]
    monitor.state["low"] = least if monitor.state["limited"] else None
    if not monitor.state["limited"]:
        return Outcome(NewReading(at, value), True)
    if value >= least:
        return Outcome(NewReading(at, value, least), True)
    if calendar.is_off(at.timestamp()):
        return Outcome(NewReading(at, value), False)
    return Outcome(
        NewReading(at, value, least, None, "down"), False, f"{rows(value)}; the least allowed is {least:,}"
    )


def accept(monitor: Watched, at: datetime, calendar: Calendar) -> None:
    for series in ("loads", "increments"):
        if history := monitor.state.get(series):
            loads.accept(history, at, calendar)


def rows(count: float) -> str:
    return f"{count:,.0f} row{'s' * (count != 1)}"


def _of_rows(state: dict[str, Any], at: datetime, value: float, calendar: Calendar) -> Outcome:
    return _outcome(loads.judge(state.setdefault("loads", {}), at, value, calendar), at, value)


def _of_total(state: dict[str, Any], at: datetime, total: float, calendar: Calendar) -> Outcome:
    """Totals and increments are both learnt, so that neither starts afresh when a table changes its ways."""
    outcome = _of_rows(state, at, total, calendar)
    if "value" not in state:
        return outcome
    added, moves = total - state["value"], state.get("moves", "")
    verdict = loads.judge(state.setdefault("increments", {}), at, added, calendar)
    if _grows(moves):
        outcome = _outcome(verdict, at, added, is_increment=True)
    # One bad load does not show that a table is rebuilt, but a second fall begins to.
    if not outcome.reading.direction or state.get("told"):
        state["moves"] = moves[1 - _MOVES_KEPT :] + ("+" if added > 0 else "-" if added < 0 else "=")
    return outcome


def _grows(moves: str) -> bool:
    rises = moves.count("+")
    return rises >= max(_LEAST_RISES, len(moves) / 2, _RISES_TO_A_FALL * moves.count("-"))


def _is_extra(state: dict[str, Any], at: datetime, calendar: Calendar) -> bool:
    """An incremental model that is built again long before it is due finds few rows, or none."""
    arrivals = state.setdefault("arrivals", {})
    if (due := loads.due(arrivals, calendar)) and at.timestamp() - state["regular"] < (
        due.expected - at
    ).total_seconds():
        return True
    loads.arrive(arrivals, at, calendar)
    state["regular"] = at.timestamp()
    return False


def _top_up(state: dict[str, Any], at: datetime, value: float) -> Outcome:
    """Its rows count towards the load before if that was short, and otherwise towards the next."""
    if state["low"] is None or state["value"] >= state["low"]:
        state["extra"] = state.get("extra", 0) + value
        return Outcome(NewReading(at, value), False)
    state["value"] += value
    return Outcome(NewReading(at, value), state["value"] >= state["low"])


def _outcome(verdict: loads.Verdict, at: datetime, value: float, is_increment: bool = False) -> Outcome:
    if not (band := verdict.band):
        return Outcome(NewReading(at, value, is_increment=is_increment), False)
    reading = NewReading(at, value, band.low, band.high, verdict.direction or "", is_increment)
    return Outcome(reading, verdict.is_normal, verdict.sentence)
