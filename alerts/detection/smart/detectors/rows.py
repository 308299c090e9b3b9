"""A batch's rows, before each detector of throughput, and which of them has the say."""

from collections.abc import Iterable

from . import control_chart, episodes, seasonal, shapes, throughput, week
from .loads import Calendar
from .records import AnomalyType, Band, Breach, Judgement, Sample
from .settings import DEFAULTS, DetectorSettings, Sensitivity
from .state import EntityState
from .week import Ruling

KIND = AnomalyType.THROUGHPUT
UNJUDGED = Ruling(None, None)


def judge_rows(
    state: EntityState,
    settings: DetectorSettings,
    calendar: Calendar,
    rows: float,
    at: float,
    outcome: Judgement,
) -> Band | None:
    is_holiday, high = calendar.is_off(at), settings.sensitivity is Sensitivity.HIGH
    band, breach, is_load = UNJUDGED
    if settings.throughput_enabled:
        if "chart" not in state:
            state["chart"], state["throughput"] = control_chart.start(), throughput.start()
        # All of them always learn, so that a change of sensitivity takes effect with the next batch.
        stream, ruling = (UNJUDGED, UNJUDGED) if is_holiday else _learnt(state, settings, calendar, rows, at)
        band, breach, is_load = _plain(state, settings, rows, stream) if high else ruling
        control_chart.learn(state["chart"], settings.throughput_alpha, rows)
    if settings.seasonal_enabled and not is_holiday:
        history = state.setdefault("seasonal", {})
        hourly_band, hourly_breach = seasonal.observe(history, settings, rows, episodes.moment(at))
        if hourly_breach and not breach:
            band, breach = hourly_band, hourly_breach
        band = band or hourly_band
    if breach:
        episodes.record_breach(state, settings, KIND, breach, at, outcome)
    elif state["episodes"] and (band or not (is_load or is_holiday)):
        episodes.record_calm(state, KIND, at, outcome, 1 if is_load else throughput.CALM_BATCHES)
    return band


def next_band(state: EntityState, settings: DetectorSettings, calendar: Calendar, at: float) -> Band | None:
    if "chart" not in state:
        return None
    if settings.sensitivity is Sensitivity.HIGH:
        return control_chart.band(state["chart"], settings)
    if calendar.is_off(at) or _is_held_back(state, settings):
        return None
    stream = throughput.band(state["throughput"], settings, at)
    return week.band(state["week"], settings, calendar, at, stream) if "week" in state else stream


def lacks_week(state: EntityState) -> bool:
    """Whether the first release stored this state for loads hours apart, whose week takes long to learn."""
    if "week" in state or "throughput" not in state:
        return False
    return state["last_batch"] - state["first_batch"] > week.SPARSE * state["throughput"]["count"]


def learn_week(
    state: EntityState, settings: DetectorSettings, calendar: Calendar, samples: Iterable[Sample]
) -> None:
    """From stored batches, oldest first, as far as they have been judged already. Nothing fires."""
    learnt = state["week"] = week.start()
    before = None
    for sample in samples:
        if sample.at and sample.rows is not None and (at := sample.at.timestamp()) <= state["rows_at"]:
            week.observe(learnt, settings, calendar, sample.rows, at, at - (before or at), UNJUDGED)
            before = at


def _learnt(
    state: EntityState, settings: DetectorSettings, calendar: Calendar, rows: float, at: float
) -> tuple[Ruling, Ruling]:
    """What the stream's band says, and what comes of it in the light of the week."""
    if "week" not in state:
        state["week"] = week.start()
    if "shapes" not in state:
        state["shapes"] = shapes.start()
    elapsed, is_held_back = at - state.get("rows_at", at), _is_held_back(state, settings)
    keep_level = episodes.is_waiting(state, KIND)
    stream = Ruling(*throughput.observe(state["throughput"], settings, rows, at, elapsed, keep_level))
    ruling = week.observe(state["week"], settings, calendar, rows, at, elapsed, stream)
    is_breach = bool(ruling.breach or stream.breach)
    new_shape = shapes.observe(state["shapes"], rows, at, settings, is_breach)
    if new_shape and ruling.band and not ruling.is_load and not _is_accounted_for(state, new_shape, at):
        ruling = ruling._replace(breach=new_shape)
    return stream, UNJUDGED if is_held_back else ruling


def _is_accounted_for(state: EntityState, new_shape: Breach, at: float) -> bool:
    is_back = new_shape.direction == "up" and throughput.top_before_drop(state["throughput"], at)
    return bool(is_back) or KIND in state["episodes"]


def _is_held_back(state: EntityState, settings: DetectorSettings) -> bool:
    """The week knows when it has seen enough, but a minimum that someone chose is kept."""
    minimum = settings.throughput_min_batches
    return minimum != DEFAULTS.throughput_min_batches and state["throughput"]["count"] < minimum


def _plain(state: EntityState, settings: DetectorSettings, rows: float, stream: Ruling) -> Ruling:
    breach = control_chart.judge(state["chart"], settings, rows)
    # The chart learns from a surge, which widens its band downwards too, and the other way round.
    if not breach and stream.breach and episodes.is_reversal(state, KIND, stream.breach):
        breach = stream.breach
    return Ruling(control_chart.band(state["chart"], settings), breach)
