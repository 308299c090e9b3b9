"""Allowing for a reporter whose times are not ours. Times are Unix seconds."""

from typing import Literal

from .state import EntityState

ON_TIME = 30  # a batch no older than this when it is judged has no delay to speak of
PACE_OVER = 10  # a shorter wait cannot tell a steady feed from a backfill
FAR_AHEAD = 600
_MEASURE_CLOCKS: tuple[Literal["rows_at", "latency_at", "counts_at"], ...] = (
    "rows_at",
    "latency_at",
    "counts_at",
)


def last_heard(state: EntityState) -> float:
    """When the last batch came, by our clock."""
    return state["last_batch"] + state.get("lag", 0)


def allow_for(state: EntityState, newest: float, clock: float) -> None:
    """Call it with the time of the newest of some batches, before they are judged."""
    # `last_batch` is never set ahead of our clock, so that has gone back, and every batch would look late.
    if state.get("last_batch", 0) > clock + FAR_AHEAD:
        set_back(state, clock - FAR_AHEAD)
    if newest > state.get("last_batch", 0):
        _learn_lag(state, clock - newest, clock)
        if newest <= clock:
            _return_from_the_future(state, clock)


def _learn_lag(state: EntityState, delay: float, clock: float) -> None:
    """A feed whose times advance with ours is flowing, however far behind. A backfill gains on us."""
    if delay <= ON_TIME:
        state.pop("lag", None)
        state.pop("late_arrival", None)
        return
    then, former_delay = state.setdefault("late_arrival", [clock, delay])
    waited, lag = clock - then, min(state.get("lag", 0), delay)
    if waited >= PACE_OVER:
        state["late_arrival"] = [clock, delay]
        if abs(delay - former_delay) <= waited / 2:
            lag = delay
    state["lag"] = lag


def _return_from_the_future(state: EntityState, clock: float) -> None:
    """After a batch dated hours ahead, every true one would look late, or fall in its cooldown."""
    for name in _MEASURE_CLOCKS:
        if state.get(name, 0.0) > clock + FAR_AHEAD:
            state[name] = state["last_batch"]
    told = state.get("last_told", {})
    for kind, at in told.items():
        if at > clock + FAR_AHEAD:
            told[kind] = state["last_batch"]


def set_back(state: EntityState, clock: float) -> None:
    """Our own clock was ahead, which looked like an outage, and like a silence."""
    if state.get("back_at", 0) > clock:
        del state["back_at"]
    if state.get("last_batch", 0) <= clock:
        return
    state["first_batch"], state["last_batch"] = min(state["first_batch"], clock), clock
    state["pauses"] = [[begun, ended] for begun, ended in state.get("pauses", []) if ended <= clock]
    state["rests"] = [
        [begun, ended, period] for begun, ended, period in state.get("rests", []) if ended <= clock
    ]
    state.pop("lag", None)
    state.pop("late_arrival", None)
    for name in _MEASURE_CLOCKS:
        if name in state:
            state[name] = min(state[name], clock)
    state["last_told"] = {kind: min(at, clock) for kind, at in state.get("last_told", {}).items()}
    for episode in state["episodes"].values():
        episode["since"] = min(episode["since"], clock)
