"""By when the next load is due: as long after this one as it came in earlier weeks."""

from bisect import bisect_right
from datetime import datetime
from itertools import pairwise
from statistics import median_high
from typing import NamedTuple, TypedDict

from .calendar import DAY, HOUR, PLAIN, WEEK, WEEKDAYS, Calendar, is_plausible, moved, time_of_day, weekday
from .history import CLOSEST, surplus

WEEKS = 5
RARE = 4 * DAY  # loads further apart than this follow no weekday
RARE_GAPS = 3
DELAYS_KEPT = 40
EXCUSES_KEPT = 20
LEAST_SLACK = 1.5 * HOUR  # enough for a change of clocks that we were not told of
SLACK_SHARE = 1 / 8
HEADROOM = 2
LONGEST_BREAK = 60 * DAY


class Arrivals(TypedDict, total=False):
    zone: str
    times: list[int]  # by the wall clock; of loads that come close together, the first
    last: int
    delays: list[int]  # how much later than expected the latest loads came
    excused: list[int]  # times at which a load was due, and someone said that none need come


class Due(NamedTuple):
    expected: datetime
    deadline: datetime
    sentence: str


def arrive(state: Arrivals, at: datetime, calendar: Calendar = PLAIN) -> None:
    if not is_plausible(at):
        return
    state.update(_in_zone(state, calendar))
    minute, times = calendar.minute(at), state["times"]
    if not times or minute - times[-1] >= CLOSEST:
        if (expected := _expected(state, calendar)) and not calendar.is_holiday(minute):
            state["delays"] = [*state.get("delays", [])[1 - DELAYS_KEPT :], minute - expected]
        times.append(minute)
        del times[: surplus(times, WEEKS * WEEK + DAY)]
    state["last"] = max(minute, state.get("last", minute))


def due(state: Arrivals, calendar: Calendar = PLAIN) -> Due | None:
    state = _in_zone(state, calendar)
    expected = _expected(state, calendar)
    if expected is None:
        return None
    deadline = expected + _slack(state)
    day = f"{calendar.moment(expected).astimezone(calendar.zone):%-d %B}"
    if expected - state["last"] < WEEK + DAY:
        day = WEEKDAYS[weekday(expected)]
    sentence = f"a load usually comes by {day} {time_of_day(expected)} {calendar.zone.key}"
    return Due(calendar.moment(expected), calendar.moment(deadline), sentence)


def accept_silence(state: Arrivals, calendar: Calendar = PLAIN) -> None:
    """The load that is due need not come, nor need those at that time of the week until they come again."""
    state.update(_in_zone(state, calendar))
    if expected := _expected(state, calendar):
        state["excused"] = [*state.get("excused", [])[1 - EXCUSES_KEPT :], expected]


def _in_zone(state: Arrivals, calendar: Calendar) -> Arrivals:
    if not state:
        return {"zone": calendar.zone.key, "times": []}
    if state["zone"] == calendar.zone.key:
        return state
    return {
        **state,
        "zone": calendar.zone.key,
        "times": calendar.moved_from(state["zone"], state["times"]),
        "last": calendar.moved_from(state["zone"], [state["last"]])[0],
        "excused": calendar.moved_from(state["zone"], state.get("excused", [])),
    }


def _gaps(times: list[int]) -> list[int]:
    return sorted(later - earlier for earlier, later in pairwise(times[-50:]))


def _expected(state: Arrivals, calendar: Calendar) -> int | None:
    gaps = _gaps(state["times"])
    if len(gaps) < RARE_GAPS:
        return None
    after = state["last"]
    while (expected := _next_after(state["times"], gaps, after, calendar)) and after - state[
        "last"
    ] < LONGEST_BREAK:
        if not (calendar.is_holiday(expected) or _is_excused(state, expected, gaps)):
            break
        after = expected
    return expected


def _next_after(times: list[int], gaps: list[int], after: int, calendar: Calendar) -> int | None:
    short_gap = gaps[len(gaps) // 4]
    if short_gap > RARE:
        return after + median_high(gaps)
    # A load that came a little early is not still to come.
    since = after + short_gap // 4
    changes = calendar.changes_elsewhere(after - WEEKS * WEEK, after) if short_gap < DAY // 4 else ()
    histories = [times, *(moved(times, *change) for change in changes)]
    found = [time for history in histories if (time := _as_in_earlier_weeks(history, since, calendar))]
    return max(*found, after + short_gap) if found else None


def _as_in_earlier_weeks(times: list[int], since: int, calendar: Calendar) -> int | None:
    weeks_ago = max((since - times[-1]) // WEEK, 0) + 1
    earlier, ordinary = [], []
    for lag in range(weeks_ago * WEEK, (weeks_ago + WEEKS) * WEEK, WEEK):
        if times[0] <= since - lag:
            came = times[bisect_right(times, since - lag)]
            earlier.append(came + lag)
            if not any(map(calendar.is_holiday, range(came, since - lag, -DAY))):
                ordinary.append(came + lag)
    return median_high(ordinary or earlier) if earlier else None


def _is_excused(state: Arrivals, expected: int, gaps: list[int]) -> bool:
    reach = min(max(gaps[len(gaps) // 4], DAY // 2), DAY) // 2
    for excused in state.get("excused", ()):
        lag = round((expected - excused) / WEEK) * WEEK
        if abs(expected - excused - lag) <= reach and lag <= WEEKS * WEEK:
            slots = range(excused + WEEK, excused + lag, WEEK)
            if not any(abs(time - slot) <= reach for slot in slots for time in state["times"]):
                return True
    return False


def _slack(state: Arrivals) -> float:
    gaps = _gaps(state["times"])
    # Loads that come early show as well as late ones how loose the schedule is. The worst were incidents.
    delays = sorted(map(abs, state.get("delays", ()))) or [gaps[len(gaps) // 2] - gaps[len(gaps) // 4]]
    looseness = delays[int(0.85 * (len(delays) - 1))]
    return max(LEAST_SLACK, SLACK_SHARE * gaps[len(gaps) // 4], HEADROOM * looseness)
