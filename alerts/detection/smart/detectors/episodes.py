"""From breaches to findings: one for each episode, and never two alike within the cooldown.

A finding never stands for a graver one, or for one in the other direction.
"""

from datetime import UTC, datetime
from math import inf

from .records import Anomaly, AnomalyType, Breach, Direction, Judgement, PatternStatus, Recovery, Severity
from .settings import DetectorSettings, Sensitivity
from .state import EntityState

FAR_WORSE = 5  # times as far from the expected rows as what was told


def status_of(state: EntityState) -> PatternStatus:
    """The gravest open episode, whether or not the cooldown has let it be told."""
    episodes = state.get("episodes")
    if not episodes:
        return PatternStatus.HEALTHY
    critical = any(episode["severity"] == "critical" for episode in episodes.values())
    return PatternStatus.CRITICAL if critical else PatternStatus.WARNING


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _last_told(
    state: EntityState, kind: AnomalyType, severity: Severity, direction: Direction | None
) -> float:
    return state.get("last_told", {}).get(_cooldown_key(kind, severity, direction), -inf)


def _cooldown_key(kind: AnomalyType, severity: Severity, direction: Direction | None) -> str:
    return " ".join(filter(None, (kind, direction, "critical" if severity == "critical" else None)))


def cooldown_end(
    state: EntityState,
    settings: DetectorSettings,
    kind: AnomalyType,
    severity: Severity,
    direction: Direction | None = None,
) -> float:
    last = max(_last_told(state, kind, as_grave, direction) for as_grave in (severity, "critical"))
    return last + settings.cooldown_minutes * 60


def is_reversal(state: EntityState, kind: AnomalyType, breach: Breach) -> bool:
    """Whether the latest finding of this type went the other way."""
    other: Direction = "down" if breach.direction == "up" else "up"
    severity = breach.severity
    return _last_told(state, kind, severity, other) > _last_told(state, kind, severity, breach.direction)


def is_waiting(state: EntityState, kind: AnomalyType) -> bool:
    """What waits for the cooldown must not become the new normal meanwhile, or it would never be told."""
    episode = state["episodes"].get(kind)
    return episode is not None and episode.get("waiting", False)


def record_breach(
    state: EntityState,
    settings: DetectorSettings,
    kind: AnomalyType,
    breach: Breach,
    at: float,
    outcome: Judgement,
) -> None:
    episode = state.setdefault("episodes", {}).setdefault(
        kind.value, {"since": at, "severity": breach.severity, "told": None, "calm": 0}
    )
    episode["severity"], episode["calm"] = breach.severity, 0
    has_turned = episode.setdefault("direction", breach.direction) != breach.direction
    has_emptied = breach.is_empty and episode.get("empty") is False
    has_grown = breach.size > FAR_WORSE * episode.get("size", inf)
    is_news = has_turned or has_emptied or has_grown or episode["told"] not in (breach.severity, "critical")
    is_cooling = at < cooldown_end(state, settings, kind, breach.severity, breach.direction)
    episode["waiting"] = is_news and is_cooling
    if (is_news or settings.sensitivity is Sensitivity.HIGH) and not is_cooling:
        if is_news:
            episode["told"], episode["direction"] = breach.severity, breach.direction
            if kind is AnomalyType.THROUGHPUT:
                episode["empty"], episode["size"] = breach.values["rows"] == 0, breach.size
        state.setdefault("last_told", {})[_cooldown_key(kind, breach.severity, breach.direction)] = at
        outcome.events.append(
            Anomaly(
                kind, breach.severity, moment(at), moment(episode["since"]), breach.message, breach.values
            )
        )


def retract(state: EntityState, finding: Anomaly) -> None:
    """Nobody was told of this finding, so let its episode fire again if it goes on."""
    episode = state["episodes"].get(finding.type)
    if episode and moment(episode["since"]) == finding.since:
        episode["told"] = None


def record_calm(
    state: EntityState, kind: AnomalyType, at: float, outcome: Judgement, enough: int = 1
) -> None:
    """`enough` calm batches in a row end an episode."""
    if episode := state["episodes"].get(kind):
        episode["calm"] += 1
        if episode["calm"] >= enough:
            end(state, kind, at, outcome)


def end(state: EntityState, kind: AnomalyType, at: float, outcome: Judgement) -> None:
    episode = state["episodes"].pop(kind)
    if episode["told"]:
        outcome.events.append(Recovery(kind, moment(at), moment(episode["since"])))
