"""Expectations that a workflow's own history would have met."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_low
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from alerts.detection.expectations.schedules import DAY, Cron, Interval

MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)
FEWEST_RUNS = 5
SHARE_ON_TIME = 0.9  # of a cron expression's times; the rest are taken for real misses
LEAST_GRACE = 5 * MINUTE

# The periods that cron can express, and the lengths that people would choose.
_PERIODS = [n * MINUTE for n in (1, 2, 3, 5, 10, 15, 20, 30)] + [n * HOUR for n in (1, 2, 3, 4, 6, 8, 12, 24)]
_ROUND = [timedelta(seconds=n) for n in (1, 2, 5, 10, 20, 30)] + _PERIODS


class PastRun(NamedTuple):
    start: datetime
    unheard: timedelta  # after its start, for a run that is reported only when it ends
    length: timedelta | None  # of a successful run


def propose(runs: Sequence[PastRun], zones: Sequence[str]) -> dict[str, Any]:
    """Values for those `Terms` that the runs support. Of zones that fit equally well, the first is taken."""
    starts = sorted({run.start for run in runs})
    lengths = sorted(run.length for run in runs if run.length is not None)
    proposal: dict[str, Any] = {}
    if len(starts) >= FEWEST_RUNS and (fit := _best_cron(starts, zones) or _interval(starts, zones[0])):
        schedule, lateness = fit
        unheard = _high([run.unheard for run in runs])
        grace = _round_up(max(LEAST_GRACE, 1.5 * (lateness + unheard)))
        proposal |= {"schedule": str(schedule), "timezone": schedule.zone.key, "grace": grace}
    if len(lengths) >= FEWEST_RUNS:
        proposal["longest"] = _round_up(max(MINUTE, 2 * median_low(lengths), 1.5 * _high(lengths)))
        low = min(median_low(lengths) / 4, lengths[len(lengths) // 20] / 2)
        if shortest := max((length for length in _ROUND if length <= low), default=None):
            proposal["shortest"] = shortest
    return proposal


def _best_cron(starts: list[datetime], zones: Sequence[str]) -> tuple[Cron, timedelta] | None:
    gap = median_low(b - a for a, b in pairwise(starts))
    period = min(_PERIODS, key=lambda period: abs(period - gap))
    if period < DAY and abs(period - gap) > period / 10:
        return None
    best, most = None, 0.0
    for zone in map(ZoneInfo, zones):
        for expression in _expressions([start.astimezone(zone) for start in starts], period):
            cron = Cron(expression, zone)
            delays = _delays(cron, starts, tolerance=min(period / 4, 45 * MINUTE))
            on_time = [delay for delay in delays if delay is not None]
            # It must explain most runs, and most of its times must have had one.
            if len(on_time) >= max(FEWEST_RUNS, SHARE_ON_TIME * len(delays), 0.7 * len(starts)):
                score = 2 * len(on_time) - len(delays)
                if score > most:
                    best, most = (cron, _high(on_time)), score
    return best


def _expressions(starts: list[datetime], period: timedelta) -> Iterator[str]:
    """Cron expressions to try, the plainest first."""
    step = period // MINUTE
    offsets = [(start.hour * 60 + start.minute) % step for start in starts]
    # Runs start at their time or after it, so take the offset that most of them follow closely.
    first = min(offsets, key=lambda offset: sum(min((other - offset) % step, 45) for other in offsets))
    if step >= 30 and first % 5 == 1:  # a scheduler may take a minute to start a run
        first -= 1
    hour, minute = divmod(first, 60)
    if period < HOUR:
        time = f"{_every(step, minute, 59)} *"
    else:
        time = f"{minute} {_every(step // 60, hour, 23) if period < DAY else hour}"
    yield f"{time} * * *"
    if starts[-1] - starts[0] >= 7 * DAY:
        for days in ({start.isoweekday() % 7 for start in starts}, {1, 2, 3, 4, 5}):
            yield f"{time} * * {'1-5' if days == {1, 2, 3, 4, 5} else ','.join(map(str, sorted(days)))}"
        yield f"{time} {median_low(start.day for start in starts)} * *"


def _every(step: int, first: int, last: int) -> str:
    return "*" if step == 1 else f"{first}-{last}/{step}" if first else f"*/{step}"


def _delays(cron: Cron, starts: list[datetime], tolerance: timedelta) -> list[timedelta | None]:
    """How late the run was for each of the cron's times, or None where there was none."""
    delays: list[timedelta | None] = []
    due = cron.after(starts[0] - tolerance)
    while due <= starts[-1] and len(delays) < 2 * len(starts):
        delay = starts[bisect_left(starts, due)] - due
        delays.append(delay if delay <= tolerance else None)
        due = cron.after(due)
    return delays


def _interval(starts: list[datetime], zone: str) -> tuple[Interval, timedelta] | None:
    gaps = [b - a for a, b in pairwise(starts)]
    usual, longest = median_low(gaps), _high(gaps)
    if usual < MINUTE / 2 or longest > 2 * usual or usual > 90 * DAY:
        return None
    unit = DAY if usual > 1.5 * DAY else MINUTE
    length = max(round(usual / unit), 1) * unit
    return Interval(length, ZoneInfo(zone)), max(longest - length, timedelta())


def _high(lengths: Sequence[timedelta]) -> timedelta:
    """The largest, once the top twentieth is set aside as incidents."""
    return sorted(lengths)[-1 - len(lengths) // 20]


def _round_up(length: timedelta) -> timedelta:
    return next((round_ for round_ in _ROUND if round_ >= length), min(length.days + 1, 366) * DAY)
