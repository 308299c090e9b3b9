"""No batch for too long. Times are Unix seconds."""

from statistics import median

from .clocks import last_heard
from .records import Breach
from .settings import DetectorSettings, Sensitivity
from .state import EntityState
from .wording import duration

DEFAULT_MINUTES = DetectorSettings().stall_minutes
PAUSES_KEPT = 5
PAUSES_ALIKE = 3
TOLERANCE = 0.25
HEADROOM = 1.5


def note_pause(state: EntityState, begun: float, ended: float) -> None:
    if ended - begun > DEFAULT_MINUTES * 60:
        state["pauses"] = [*state.get("pauses", [])[1 - PAUSES_KEPT :], [begun, ended]]


def allowed_silence(state: EntityState, settings: DetectorSettings) -> float:
    """The limit, or more for an entity that loads at intervals. A limit that someone chose is kept."""
    stated, pauses = settings.stall_minutes * 60, state.get("pauses", [])
    learns = settings.sensitivity is not Sensitivity.HIGH and settings.stall_minutes == DEFAULT_MINUTES
    if not learns or len(pauses) < PAUSES_ALIKE:
        return stated
    lengths = [ended - begun for begun, ended in pauses]
    usual = median(lengths)
    regular = sum(abs(length - usual) <= TOLERANCE * usual for length in lengths) >= PAUSES_ALIKE
    # A stream that mostly flows has no rhythm, however alike its outages are.
    flowed = state["last_batch"] - pauses[0][0] - sum(lengths)
    return HEADROOM * usual if regular and flowed <= TOLERANCE * usual * len(pauses) else stated


def deadline(state: EntityState, settings: DetectorSettings, pipeline_start: float) -> float:
    overdue = last_heard(state) + allowed_silence(state, settings)
    return max(overdue, pipeline_start + settings.stall_grace_minutes * 60)


def breach(state: EntityState, settings: DetectorSettings, at: float) -> Breach:
    silence, allowed = at - last_heard(state), allowed_silence(state, settings)
    return Breach(
        "critical",
        f"No batch has arrived for {duration(silence)}; one is expected at least every {duration(allowed)}.",
        {"silent_seconds": silence, "threshold_seconds": allowed},
    )
