"""From breaches to findings: one for each episode, and never two of a type within the cooldown."""

from datetime import UTC, datetime
from math import inf

from .records import AnomalyType, Breach, Finding, Outcome, Recovery, Status
from .settings import DetectorSettings, Sensitivity
from .state import EntityState
from .throughput import CALM_BATCHES


def status_of(state: EntityState) -> Status:
    """The gravest open episode, whether or not the cooldown has let it be told."""
    episodes = state.get("episodes")
    if not episodes:
        return Status.HEALTHY
    critical = any(episode["severity"] == "critical" for episode in episodes.values())
    return Status.CRITICAL if critical else Status.WARNING


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def cooldown_end(state: EntityState, settings: DetectorSettings, kind: AnomalyType) -> float:
    return state.get("last_told", {}).get(kind, -inf) + settings.cooldown_minutes * 60


def record_breach(
    state: EntityState,
    settings: DetectorSettings,
    kind: AnomalyType,
    breach: Breach,
    at: float,
    outcome: Outcome,
) -> None:
    episode = state.setdefault("episodes", {}).setdefault(
        kind.value, {"since": at, "severity": breach.severity, "told": None, "calm": 0}
    )
    episode["severity"], episode["calm"] = breach.severity, 0
    is_news = episode["told"] not in (breach.severity, "critical")
    if (is_news or settings.sensitivity is Sensitivity.HIGH) and at >= cooldown_end(state, settings, kind):
        if is_news:
            episode["told"] = breach.severity
        state.setdefault("last_told", {})[kind.value] = at
        outcome.events.append(
            Finding(
                kind, breach.severity, moment(at), moment(episode["since"]), breach.message, breach.values
            )
        )


def retract(state: EntityState, finding: Finding) -> None:
    """Nobody was told of this finding, so let its episode fire again if it goes on."""
    episode = state["episodes"].get(finding.type)
    if episode and moment(episode["since"]) == finding.since:
        episode["told"] = None


def record_calm(state: EntityState, kind: AnomalyType, at: float, outcome: Outcome) -> None:
    if episode := state["episodes"].get(kind):
        episode["calm"] += 1
        if kind is not AnomalyType.THROUGHPUT or episode["calm"] >= CALM_BATCHES:
            end(state, kind, at, outcome)


def end(state: EntityState, kind: AnomalyType, at: float, outcome: Outcome) -> None:
    episode = state["episodes"].pop(kind)
    if episode["told"]:
        outcome.events.append(Recovery(kind, moment(at), moment(episode["since"])))
