"""No batch for too long. Times are Unix seconds."""

from collections.abc import Iterator
from statistics import median

from deliveries.windows import HolidayWindow

from . import rests
from .clocks import last_heard
from .episodes import moment
from .records import Breach
from .settings import DetectorSettings, Sensitivity
from .state import EntityState
from .wording import duration

DEFAULT_MINUTES = DetectorSettings().stall_minutes
PAUSES_KEPT = 5
PAUSES_ALIKE = 3
TOLERANCE = 0.25
HEADROOM = 1.5
LONGEST_LOAD = 2 * rests.HOUR  # what flows for longer is a stream, which may stall while it flows


def note_pause(state: EntityState, holidays: HolidayWindow, begun: float, ended: float) -> None:
    if ended - begun <= DEFAULT_MINUTES * 60:
        return
    days_off = list(_holidays_between(holidays, begun, ended))
    if days_off:  # it is no rest: Christmas and New Year's Day would pass for a weekly one
        rests.carry_over(state.get("rests", []), ended - begun)
    elif ended - begun > _interval_limit(state):
        rests.remember(state.setdefault("rests", []), begun, ended)
    # Whole holidays are cut out of the past, so that the loads around them keep their interval.
    cut = sum(end - start for start, end in days_off if begun <= start and end <= ended)
    earlier = [[start + cut, end + cut] for start, end in state.get("pauses", [])[1 - PAUSES_KEPT :]]
    state["pauses"] = [*earlier, [begun + cut, ended]]


def _interval_limit(state: EntityState) -> float:
    """The longest silence of an entity that loads at regular intervals; 0 for any other."""
    pauses = state.get("pauses", [])
    if len(pauses) < PAUSES_ALIKE:
        return 0
    lengths = [ended - begun for begun, ended in pauses]
    usual = median(lengths)
    regular = sum(abs(length - usual) <= TOLERANCE * usual for length in lengths) >= PAUSES_ALIKE
    # A stream that mostly flows has no interval, however alike its outages are.
    flow = (state["last_batch"] - pauses[0][0] - sum(lengths)) / len(pauses)
    return HEADROOM * usual if regular and flow <= min(TOLERANCE * usual, LONGEST_LOAD) else 0


def _learns(settings: DetectorSettings) -> bool:
    """A limit that someone chose is kept."""
    return settings.sensitivity is not Sensitivity.HIGH and settings.stall_minutes == DEFAULT_MINUTES


def _usual_limit(state: EntityState, settings: DetectorSettings) -> float:
    return (_learns(settings) and _interval_limit(state)) or settings.stall_minutes * 60


def allowed_silence(
    state: EntityState, settings: DetectorSettings, holidays: HolidayWindow, since: float
) -> float:
    """For a silence that began at that time, by our clock. Time on a holiday does not count."""
    limit, rest = _usual_limit(state, settings), _rest_left(state, settings, since)
    counted = since
    while holiday := next(_holidays_between(holidays, counted, since + max(limit, rest)), None):
        start, counted = holiday
        if start <= since + limit:
            limit += counted - max(start, since)
        if rest and start <= since + rest < counted:  # a flow that was to resume on it does so a day later
            rest += counted - start
        if following := _rest_left(state, settings, counted):  # such as the weekend
            rest = max(rest, counted - since + following)
    return max(limit, rest)


def _rest_left(state: EntityState, settings: DetectorSettings, at: float) -> float:
    if "rests" not in state or not _learns(settings):
        return 0
    return rests.remaining(state["rests"], at - state.get("lag", 0))


def _holidays_between(holidays: HolidayWindow, first: float, last: float) -> Iterator[tuple[float, float]]:
    for span in holidays.spans_between(moment(first), moment(last)) if holidays.days_off else ():
        yield span.start.timestamp(), span.end.timestamp()


def overdue_after_outage(
    state: EntityState, settings: DetectorSettings, holidays: HolidayWindow, back_at: float
) -> float:
    """Batches may have been sent while Tocsin was down, so silence counts from its return.

    A learnt limit starts again only once, or nightly restarts would hide a daily load's stall for ever.
    """
    silent_since = last_heard(state)
    load_was_due = back_at - silent_since > (1 - TOLERANCE) * _usual_limit(state, settings) / HEADROOM
    if load_was_due and state.get("back_at", 0) < silent_since:
        state["back_at"] = back_at
    since = max(silent_since, state.get("back_at", 0))
    return max(
        since + allowed_silence(state, settings, holidays, since), back_at + settings.stall_minutes * 60
    )


def deadline(
    state: EntityState, settings: DetectorSettings, holidays: HolidayWindow, pipeline_start: float
) -> float:
    since = last_heard(state)
    overdue = since + allowed_silence(state, settings, holidays, since)
    return max(overdue, pipeline_start + settings.stall_grace_minutes * 60)


def breach(state: EntityState, settings: DetectorSettings, holidays: HolidayWindow, at: float) -> Breach:
    since = last_heard(state)
    silence, allowed = at - since, allowed_silence(state, settings, holidays, since)
    if allowed > _usual_limit(state, settings):
        expected = "the flow is usually back by now"
    else:
        expected = f"one is expected at least every {duration(allowed)}"
    return Breach(
        "critical",
        f"No batch has arrived for {duration(silence)}; {expected}.",
        {"silent_seconds": silence, "threshold_seconds": allowed},
    )
