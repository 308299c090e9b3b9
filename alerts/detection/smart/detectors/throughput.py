"""Throughput at normal and low sensitivity: a band learnt from the entity's own ordinary batches."""

from math import inf
from typing import NotRequired, TypedDict

from . import baseline, habits
from .baseline import Baseline
from .loads.history import CLOSEST
from .records import Band, Breach
from .settings import DetectorSettings
from .wording import outside_band

CALM_BATCHES = 5  # inside the band, in a row, end an excursion
NEW_LEVEL_BATCHES = 40  # an excursion this long is the new normal
# A swing is mild up to this many times the band's reach. Hourly batches have fewer chances to stray.
MILD, MILD_IF_HOURLY = 1.75, 1.3
FIT_BATCHES = 30  # the most that a baseline is first fitted to


class Excursion(TypedDict):
    length: int
    calm: int
    surge: float
    drop: float


class Throughput(TypedDict):
    baseline: NotRequired[Baseline]
    excursion: NotRequired[Excursion]
    # [top of the band, time] when a drop became the new normal. Climbing back up to it is no surge.
    before_drop: NotRequired[list[float]]
    hourly: NotRequired[bool]  # or slower
    count: int
    recent: list[float]  # filled only while a baseline may have to be fitted
    surges: habits.Swings
    drops: habits.Swings


def start() -> Throughput:
    return {"count": 0, "recent": [], "surges": [], "drops": []}


def band(state: Throughput, settings: DetectorSettings, at: float) -> Band | None:
    usual = state.get("baseline")
    if usual is None:
        return None
    return _band(state, settings, at, *baseline.allowances(usual, settings, state.get("hourly", False)))


def _band(state: Throughput, settings: DetectorSettings, at: float, down: float, up: float) -> Band | None:
    if state["count"] < settings.throughput_min_batches:
        return None
    level = state["baseline"]["level"]
    mild = MILD_IF_HOURLY if state.get("hourly") else MILD
    if state["drops"]:
        down = _with_experience(down, state["drops"], at, mild, level / 2)
    if state["surges"]:
        up = _with_experience(up, state["surges"], at, mild, inf)
    top = max(level + up, top_before_drop(state, at)) if "before_drop" in state else level + up
    return Band(level - down if level > down else 0.0, level, top)


def top_before_drop(state: Throughput, at: float) -> float:
    """0 unless a drop has lately become the new normal."""
    top, dropped_at = state.get("before_drop", (0.0, at))
    return top if at - dropped_at < habits.MEMORY else 0.0


def _with_experience(allowance: float, swings: habits.Swings, at: float, mild: float, grave: float) -> float:
    """A mild swing is news once; a grave one until it is a habit."""
    usual = max(allowance, habits.usual_size(swings, at))
    return max(usual, min(habits.repeat_size(swings, at), mild * usual, grave))


def observe(
    state: Throughput, settings: DetectorSettings, rows: float, at: float, elapsed: float, keep_level: bool
) -> tuple[Band | None, Breach | None]:
    """Judge a batch, then learn from it unless it is out of the ordinary."""
    usual = state.get("baseline")
    limits = breach = None
    if usual is None:
        state["recent"].append(rows)
        if len(state["recent"]) >= min(settings.throughput_min_batches, FIT_BATCHES):
            _refit(state, settings)
    else:
        down, up = baseline.allowances(usual, settings, state.get("hourly", False))
        limits, jump = _band(state, settings, at, down, up), rows - usual["level"]
        if -down <= jump <= up:
            baseline.learn(usual, settings.throughput_alpha, rows, elapsed)
            jump = 0
        elif limits and not limits.low <= rows <= limits.high:
            breach = outside_band(rows, limits, "that is usual for this entity")
        if jump or "excursion" in state:
            _follow_excursion(state, settings, rows, at, jump, keep_level)
    state["count"] += 1
    state["hourly"] = elapsed >= CLOSEST * 60
    return limits, breach


def accept(state: Throughput, fired_at: float, now: float) -> None:
    """Make a habit of the swing that fired: the one under way, or else the first to end after it."""
    excursion = state.get("excursion")
    sizes = (excursion["surge"], excursion["drop"]) if excursion else (0, 0)
    ended = min((time for _, time in state["surges"] + state["drops"] if time >= fired_at), default=None)
    for swings, under_way in zip((state["surges"], state["drops"]), sizes, strict=True):
        size = next((size for size, time in swings if time == ended), 0) if ended else under_way
        for _ in range(habits.REPEATS if size else 0):
            habits.remember(swings, size, now)


def _follow_excursion(
    state: Throughput, settings: DetectorSettings, rows: float, at: float, jump: float, keep_level: bool
) -> None:
    """`jump` is 0 for an ordinary batch."""
    excursion = state.setdefault("excursion", {"length": 0, "calm": 0, "surge": 0, "drop": 0})
    excursion["length"] += 1
    excursion["calm"] = 0 if jump else excursion["calm"] + 1
    excursion["surge"] = max(excursion["surge"], jump)
    excursion["drop"] = max(excursion["drop"], -jump)
    recent = state["recent"] = [*state["recent"][1 - FIT_BATCHES :], rows]

    if excursion["calm"] >= CALM_BATCHES:
        recent.clear()
    elif jump and excursion["length"] >= NEW_LEVEL_BATCHES and _is_flowing(recent) and not keep_level:
        _adopt_new_level(state, settings, at)
    else:
        return
    for swings, size in ((state["surges"], excursion["surge"]), (state["drops"], excursion["drop"])):
        if size:
            habits.remember(swings, size, at)
    del state["excursion"]


def _is_flowing(recent: list[float]) -> bool:
    """Empty batches never become the new normal, and the first rows after them show no level yet."""
    return any(recent[:CALM_BATCHES]) and any(recent[-CALM_BATCHES:])


def _adopt_new_level(state: Throughput, settings: DetectorSettings, at: float) -> None:
    former = state["baseline"]
    _refit(state, settings)
    if state["baseline"]["mean"] < former["level"]:
        state["before_drop"] = [former["level"] + baseline.allowances(former, settings)[1], at]
    else:
        state.pop("before_drop", None)


def _refit(state: Throughput, settings: DetectorSettings) -> None:
    state["baseline"] = baseline.fit(state["recent"], settings.throughput_alpha)
    state["recent"] = []
