"""What a load should hold: what its peers of earlier weeks held, moved by how the series has grown since."""

from itertools import islice
from math import log, sqrt
from statistics import fmean, median
from typing import Literal, NamedTuple

from ..records import Band
from .calendar import DAY, HOUR, WEEK, is_weekend
from .history import ACCEPTED, LEFT_OUT, ORDINARY, WEEKS, Past
from .scales import Share, Size, scale_of

LATEST = 3  # loads that show the present level
LIMIT, OVER_LARGEST = 5.5, 1.6  # times the median error, and at most this many times the largest
# Real series have quiet days that their median error does not foretell, unless they hardly move at all.
SMALLEST_WIDTH, STEADY_LIMIT = 0.25, 25
STEADY_WIDTH = log(1.1)  # however steady a series has been, less than this is not worth an alert
COUNTING_NOISE = 3  # standard deviations of a count of chance events
HANDFUL = COUNTING_NOISE**2  # fewer than this may be none by chance
ROUNDING = 1e-6
YOUNG = 2 * WEEK - DAY // 2
YOUNG_WIDTH = log(10)
FEWEST_ERRORS = 4
DOUBT = 3  # a median of n errors is taken to be DOUBT / n too small
ERRORS_OF_TWO_DAYS = 48
ERRATIC = 4
NOISY, NEAR = 1, 4 * HOUR

WEEKLY = range(WEEK, WEEKS * WEEK + 1, WEEK)
DAILY = range(DAY, 4 * WEEK + 1, DAY)

Basis = Literal["weekday", "time of day", "latest"]


class Forecast(NamedTuple):
    scale: Size | Share
    place: float  # on that scale
    width: float
    band: Band | None  # None until it can be relied on
    basis: Basis
    may_be_empty: bool
    is_settled: bool


def forecast(past: Past, time: int, is_count: bool, widening: float) -> Forecast | None:
    basis, peers = _peers(past, time)
    if not peers:
        return None
    values = past.values
    scale = scale_of(values, is_count)
    usual = [position for position in peers.values() if values[position] or not is_count]
    rests = 2 * len(usual) < len(peers)
    guesses = _guesses(past, peers, scale, is_count, basis != "latest")
    # What someone accepted widens the band, and does not move it.
    ordinary = [guess for position, guess in guesses.items() if past.marks[position] == ORDINARY]
    place = scale.place(0) if rests else median(ordinary or guesses.values())

    errors = past.errors
    typical = median(errors) * (1 + DOUBT / len(errors)) if errors else 0
    spread = LIMIT * typical
    if errors and past.is_daily:
        spread = min(spread, OVER_LARGEST * max(errors) * (1 + DOUBT / len(errors)))
    width = widening * max(spread, min(SMALLEST_WIDTH, STEADY_LIMIT * typical), STEADY_WIDTH)
    is_young = past.age(time) < YOUNG
    if is_young and len(errors) >= ERRORS_OF_TWO_DAYS and not is_weekend(time):
        is_young = False
    if is_young and basis != "weekday":
        return Forecast(scale, place, width, None, basis, may_be_empty=True, is_settled=False)
    is_settled = not is_young and len(errors) >= FEWEST_ERRORS
    if not is_settled:
        width = max(width, YOUNG_WIDTH)

    expected, low, high = scale.value(place), scale.value(place - width), scale.value(place + width)
    for position, guess in guesses.items():
        if past.marks[position] == ACCEPTED:
            low, high = min(low, scale.value(guess - width / 2)), max(high, scale.value(guess + width / 2))
    may_be_empty = False
    if is_count:
        varies = 4 * sum(error > ROUNDING for error in errors) > len(errors)
        if varies and all(values[position].is_integer() for position in usual):
            noise = COUNTING_NOISE * widening * sqrt(abs(expected))
            low, high = min(low, expected - noise), max(high, expected + noise)
        if rests:
            # There is no proportion to nothing: rows are a surge only if they would be one at any time.
            largest = max(value for value, mark in zip(values, past.marks, strict=True) if mark != LEFT_OUT)
            high = max(high, scale.value(scale.place(largest) + width))
        is_chance = low <= 0 and len(peers) < LATEST and expected < HANDFUL
        may_be_empty = len(usual) < len(peers) or is_chance or expected <= 0 or _is_erratic(past, time)
        if not may_be_empty and not past.is_daily and width > NOISY:
            may_be_empty = _has_been_empty_near(past, time)
        if few := _few(past, time):
            # So few rows show neither a weekday nor a trend.
            high = max(high, (sqrt(fmean(few)) + widening * COUNTING_NOISE / 2) ** 2 + 1)
            may_be_empty = may_be_empty or 0 in few
        if may_be_empty:
            low = min(low, 0)
        elif low <= 0:
            low = min(1, expected / 10)
    if min(values) >= 0:
        expected, low = max(expected, 0.0), max(low, 0.0)
    return Forecast(scale, place, width, Band(low, expected, high), basis, may_be_empty, is_settled)


def _peers(past: Past, time: int) -> tuple[Basis, dict[int, int]]:
    if peers := past.peers(time, WEEKLY):
        return "weekday", peers
    alike = (lag for lag in DAILY[:7] if is_weekend(time - lag) == is_weekend(time))
    if peers := past.peers(time, alike):
        return "time of day", peers
    if past.age(time) < YOUNG:
        return "latest", {}
    return "latest", {time - past.times[one]: one for one in _latest(past, 2 * LATEST, ORDINARY + ACCEPTED)}


def _latest(past: Past, count: int, marks: str, *, filled: bool = False) -> list[int]:
    backwards = reversed(range(len(past.times)))
    found = (one for one in backwards if past.marks[one] in marks and (past.values[one] or not filled))
    return list(islice(found, count))


def _guesses(
    past: Past, peers: dict[int, int], scale: Size | Share, is_count: bool, grows: bool
) -> dict[int, float]:
    """Each peer's place on the scale, had it come now. Empty loads say nothing of size or growth."""
    values = past.values
    recent = _latest(past, LATEST, ORDINARY, filled=is_count) if grows else ()
    latest = {one: scale.place(values[one]) for one in recent}
    guesses, unmoved = {}, {}
    for lag, position in peers.items():
        if values[position] or not is_count:
            growth = [
                place - scale.place(values[then])
                for one, place in latest.items()
                if (then := _comparable(past, one, lag)) is not None and (values[then] or not is_count)
            ]
            if growth:
                guesses[position] = scale.place(values[position]) + median(growth)
            else:
                unmoved[position] = scale.place(values[position])
    return guesses or unmoved


def _comparable(past: Past, position: int, lag: int) -> int | None:
    """The load `lag` before this one, if only growth sets them apart."""
    time = past.times[position]
    then = past.peer(time, lag) if is_weekend(time) == is_weekend(time - lag) else None
    return then if then is not None and past.marks[then] == ORDINARY else None


def _few(past: Past, time: int) -> list[float]:
    """The daily loads of working days, or of weekends, if they are a handful of rows that come by chance."""
    if not past.is_daily or min(filter(None, past.values), default=0) >= HANDFUL:
        return []
    at_weekend, loads = is_weekend(past.slot(time)), zip(past.times, past.values, strict=True)
    counts = [value for then, value in loads if is_weekend(past.slot(then)) == at_weekend]
    varies = len(set(counts) - {0}) > 1 and all(count >= 0 and count.is_integer() for count in counts)
    return counts if varies and fmean(counts) < HANDFUL else []


def _is_erratic(past: Past, time: int) -> bool:
    """Whether loads at this time of day are now and then empty, on no particular weekday."""
    if 0 not in past.values:
        return False
    alike = [lag for lag in DAILY if is_weekend(time - lag) == is_weekend(time)]
    found = past.peers(time, alike, left_out=True) | past.peers(time, alike)
    empty = {lag for lag, position in found.items() if not past.values[position]}
    filled = found.keys() - empty
    # An outage of several days counts once, and one that raised an alert counts half.
    weights = {
        lag: 1 if past.marks[found[lag]] == LEFT_OUT else 2
        for lag, before in zip(alike, [*alike[1:], 0], strict=True)
        if lag in empty and before not in empty and (lag + WEEK in filled or lag - WEEK in filled)
    }
    return sum(weights.values()) >= ERRATIC and len({lag % WEEK for lag in weights}) > 1


def _has_been_empty_near(past: Past, time: int) -> bool:
    """Whether a load within hours of this time of day was empty, on some day, and the next day's was not."""
    for position, value in enumerate(past.values):
        then = past.times[position]
        if not value and abs((then - time + DAY // 2) % DAY - DAY // 2) <= NEAR:
            alike = (lag for lag in (-DAY, DAY) if is_weekend(then - lag) == is_weekend(then))
            if any(past.values[other] for other in past.peers(then, alike).values()):
                return True
    return False
