"""Silences that come back every day or week, such as nights and weekends. Times are Unix seconds."""

HOUR, DAY, WEEK = 3_600, 86_400, 604_800
SHORTEST = HOUR
ALIKE = 1.5 * HOUR  # enough for a change of the clocks
SLACK = 0.5 * HOUR  # how much sooner than before a rest may begin, and how much later it may end
KEPT = 60

# By period: how many earlier rests must be alike, and for how long one is remembered.
EARLIER = {DAY: 2, WEEK: 1}
MEMORY = {DAY: 8 * DAY, WEEK: 22 * DAY}

Rests = list[list[int]]  # [start, end, period], oldest first; the period is 0 for one that is no habit yet


def remember(rests: Rests, begun: float, ended: float) -> None:
    if ended - begun >= SHORTEST:
        period = next((period for period in EARLIER if _recurs(rests, begun, ended, period)), 0)
        recent = [rest for rest in rests[1 - KEPT :] if begun - rest[0] < MEMORY[WEEK]]
        rests[:] = [*recent, [int(begun), int(ended), period]]


def carry_over(rests: Rests, silence: float) -> None:
    """So that a long holiday does not make them forgotten."""
    for rest in rests:
        start, end, period = rest
        shift = int(silence // period) * period if period else 0
        rest[:] = start + shift, end + shift, period


def _recurs(rests: Rests, begun: float, ended: float, period: int) -> bool:
    shifts = {
        shift
        for start, end, _ in rests
        if 0 < (shift := round((begun - start) / period) * period) < MEMORY[period]
        and abs(start + shift - begun) <= ALIKE
        and abs(end + shift - ended) <= ALIKE
    }
    return ended - begun < period and len(shifts) >= EARLIER[period]


def remaining(rests: Rests, at: float) -> float:
    """How long until the flow must be back, if the entity usually rests at this time; otherwise 0."""
    until = at
    for start, end, period in rests:
        if (
            period
            and (shift := (at + SLACK - start) // period * period) < MEMORY[period]
            and at < end + shift
        ):
            until = max(until, end + shift + SLACK)
    return until - at
