"""Whether a load holds what loads at that time of the week usually do."""

from datetime import datetime
from typing import NamedTuple

from ..records import LARGEST_VALUE, Band, Direction
from . import dates
from .calendar import PLAIN, Calendar, is_plausible
from .excuses import ALIKE, Stray
from .forecast import WEEKLY, Forecast, forecast
from .history import ACCEPTED, CLOSEST, LEFT_OUT, ORDINARY, History, Past, Run
from .sentences import amount, comparison

NEW_LEVEL_LOADS = 6


class Verdict(NamedTuple):
    band: Band | None
    direction: Direction | None
    is_news: bool
    amount: str
    usually: str = ""
    is_settled: bool = False  # the band rests on enough history to show more than the grossest faults

    @property
    def sentence(self) -> str:
        return f"{self.amount}; {self.usually}" if self.usually else self.amount

    @property
    def is_normal(self) -> bool:
        return self.band is not None and self.direction is None


def expect(
    state: History, at: datetime, calendar: Calendar = PLAIN, *, unit: str = "rows", widening: float = 1
) -> Band | None:
    past, time = Past(state, calendar), calendar.minute(at)
    usual = None if calendar.is_holiday(past.slot(time)) else forecast(past, time, bool(unit), widening)
    return usual and _band(usual, state.get("run"))


def judge(
    state: History,
    at: datetime,
    value: float,
    calendar: Calendar = PLAIN,
    *,
    unit: str = "rows",
    widening: float = 1,
) -> Verdict:
    """Judge a load, then learn from it. With a `unit` it is a count of those, and 0 is an empty load."""
    unjudged = Verdict(None, None, False, amount(value, unit))
    if not (abs(value) <= LARGEST_VALUE and is_plausible(at) and at.timestamp() > state.get("last", 0)):
        return unjudged
    state["last"] = at.timestamp()
    past, time = Past(state, calendar), calendar.minute(at)
    if calendar.is_holiday(past.slot(time)):
        return unjudged

    usual = forecast(past, time, bool(unit), widening)
    band = usual and _band(usual, state.get("run"))
    is_empty = bool(unit) and not value
    # Neither an empty load nor one where none is expected shows how far off the forecasts are.
    # Nor does a daily load in its first week, which can only be set against other weekdays.
    shows_error = usual and (band or not past.is_daily) and not (unit and (is_empty or not usual.place))
    error = usual.scale.place(value) - usual.place if usual and shows_error else None
    mark, verdict = ORDINARY, unjudged
    if usual and band:
        direction = _side(value, band, is_empty and not usual.may_be_empty)
        is_news = False
        if direction:
            stray = Stray(state, past, calendar, time, value, bool(unit), widening, usual, band, direction)
            if excused := _excuse(stray):
                mark, direction, band = excused, None, _stretched(band, value)
            else:
                mark, is_news = LEFT_OUT, _follow_run(stray)
        elif is_empty and "run" in state and not state["run"].get("expected"):
            band = None  # a usual rest says nothing of whether the trouble is over
        else:
            state.pop("run", None)
        if band:
            usually = comparison(band, unit, usual.basis, past, time)
            verdict = Verdict(band, direction, is_news, unjudged.amount, usually, usual.is_settled)
        if error is not None and past.is_daily and abs(error) > ALIKE * usual.width:
            state["dates"] = dates.remember(state.get("dates", []), past.slot(time), error)
    elif "run" in state and state["run"]["empty"]:
        # It has been empty for longer than anything is remembered.
        if is_empty:
            mark = LEFT_OUT
        else:
            del state["run"]
            verdict = unjudged._replace(band=Band(value, value, value))

    if past.times and time - past.times[-1] < CLOSEST:
        state["crowded"] = time
    else:
        past.add(time, value, error, mark)
        _adopt_new_level(state, past, bool(unit))
        past.save(state)
    return verdict


def accept(state: History, at: datetime, calendar: Calendar = PLAIN) -> bool:
    """Loads like this one are expected at its time of the week, and for as long as they now go on.

    False if the load is no longer remembered.
    """
    past, time = Past(state, calendar), calendar.minute(at)
    strays = []
    for position in past.since(time - CLOSEST + 1):
        if past.marks[position] == LEFT_OUT:
            strays.append(position)
        elif past.times[position] >= time:
            break
    if "run" in state and time >= state["run"]["since"]:
        state["run"]["expected"] = True
    if not past.times or time < past.times[0]:
        return False
    past.mark(strays, ACCEPTED)
    past.save(state)
    return True


def _band(usual: Forecast, run: Run | None) -> Band | None:
    """A run lasts while loads are nearer to it than to the forecast, or one on the edge would flap."""
    band = usual.band
    if not band or not run or run.get("expected") or run["empty"] or abs(run["error"]) > 2 * usual.width:
        return band
    halfway = usual.scale.value(usual.place + run["error"] / 2)
    if run["direction"] == "up":
        return band._replace(high=min(band.high, halfway)) if usual.place else band
    return band if usual.may_be_empty else band._replace(low=max(band.low, halfway))


def _side(value: float, band: Band, is_wrongly_empty: bool) -> Direction | None:
    return "down" if value < band.low or is_wrongly_empty else "up" if value > band.high else None


def _stretched(band: Band, value: float) -> Band:
    return band._replace(low=min(band.low, value), high=max(band.high, value))


def _excuse(stray: Stray) -> str | None:
    """The load's mark, if it is no news."""
    state, past = stray.state, stray.past
    if stray.goes_on_as_expected():
        return ORDINARY
    if stray.climbs_back():
        del state["drop"]
        state["run"] = {**_run_of(stray), "expected": True}
        return ORDINARY
    if habit := stray.weekly_habit():
        past.mark(past.peers(stray.time, WEEKLY).values(), LEFT_OUT)
        past.mark(habit, ORDINARY)
        return ORDINARY
    if stray.fits_nearby() or stray.fits_another_clock():
        state.pop("run", None)
        return ORDINARY
    if stray.catches_up():
        state.pop("run", None)
        return LEFT_OUT
    if "run" not in state and (stray.is_daily_habit() or stray.is_special_date()):
        return LEFT_OUT
    return None


def _run_of(stray: Stray) -> Run:
    return {"direction": stray.direction, "since": stray.time, "error": stray.error, "empty": stray.is_empty}


def _follow_run(stray: Stray) -> bool:
    """Whether the load is news."""
    before, run = stray.state.get("run"), _run_of(stray)
    if before and (before.get("expected") or before["direction"] != stray.direction):
        before = None
    if before:
        run["since"] = before["since"]
    if stray.direction == "down":
        run["owed"] = stray.band.expected - stray.value + (before.get("owed", 0) if before else 0)
    stray.state["run"] = run
    return not before or (stray.is_empty and not before["empty"])


def _adopt_new_level(state: History, past: Past, is_count: bool) -> None:
    run = state.get("run")
    if not run or run.get("expected") or run["empty"]:
        return
    filled = [one for one in past.since(run["since"]) if past.values[one] or not is_count]
    if len(filled) >= NEW_LEVEL_LOADS:
        past.mark(filled, ORDINARY)
        del state["run"]
        state.pop("drop", None)
        if run["direction"] == "down":
            state["drop"] = [past.times[-1], -run["error"]]
