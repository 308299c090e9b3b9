"""How an incident changes. Pure, so that the live path and backtests cannot differ."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum
from typing import NamedTuple

from alerts.incidents.alerts.models import STANDING_KINDS, Kind, State
from channels.message import Severity, is_worse

HEALTHY_FOR = timedelta(minutes=30)  # a failure sooner after a recovery belongs to the same incident
ACKNOWLEDGED_FOR = timedelta(hours=8)


class Occurrence(NamedTuple):
    """An alert, as its incident sees it."""

    asset_id: int
    problem: str
    kind: str
    title: str
    summary: str
    signature: str
    severity: str
    at: datetime
    succeeded_at: datetime | None = None  # the asset's last success before it
    over_at: datetime | None = None  # if it was over by the time it was found


class Turn(Enum):
    """A change that nobody asked for, with its sentence for the timeline."""

    RECOVERED = "It recovered"
    STAYED_HEALTHY = "It has been healthy for 30 minutes"
    FLAPPED = "It failed within 30 minutes of its recovery, and is flapping"
    FAILED_AGAIN = "It failed again"
    ON_ITS_OWN = "It failed again after its cause had resolved"
    DIFFERENT_ERROR = "It failed with a different error"
    WORSE = "It failed with a higher severity"
    RAN_OUT = "The acknowledgement ran out, and the problem is not over"

    @property
    def resolves(self) -> bool:
        return self in (Turn.RECOVERED, Turn.STAYED_HEALTHY)


@dataclass(slots=True, eq=False)
class Life:
    """An incident in memory. See `Incident` for the fields."""

    asset_id: int
    problem: str
    opened_at: datetime
    last_alert_at: datetime
    kind: str = ""
    title: str = ""
    summary: str = ""
    signature: str = ""
    severity: str = Severity.INFO.value
    worst: str = Severity.INFO.value
    state: str = State.OPEN.value
    alert_count: int = 0
    flapping: bool = False
    recovered_at: datetime | None = None
    resolved_at: datetime | None = None
    opening: int = 0
    resolved_by: str = ""
    acknowledged_at: datetime | None = None
    acknowledged_by: str = ""
    acknowledged_until: datetime | None = None
    failed_again: bool = False
    id: int = 0

    def covers(self, now: datetime) -> bool:
        """Whether an acknowledgement is in force."""
        return self.acknowledged_until is not None and now < self.acknowledged_until

    def covers_error(self, signature: str, now: datetime) -> bool:
        """Of an alert that has been added."""
        return self.covers(now) and signature == self.signature

    def takes(self, alert: Occurrence) -> bool:
        """Otherwise the alert belongs to another incident of the same problem."""
        if alert.over_at and alert.over_at < self.opened_at - HEALTHY_FOR:
            return False
        ended_at = self.recovered_at or self.resolved_at
        return ended_at is None or alert.at - ended_at <= HEALTHY_FOR

    def was_over_after(self, alert: Occurrence) -> bool:
        """Such an alert was reported late, and changes nothing."""
        return bool(alert.over_at and self.recovered_at and alert.at < self.recovered_at)

    def add(self, alert: Occurrence, now: datetime, *, cause_is_over: bool = False) -> list[Turn]:
        """Afterwards `covers_error` says whether an acknowledgement covers the alert."""
        is_first, is_bygone = not self.alert_count, self.was_over_after(alert)
        was_healthy = is_first or self.recovered_at or self.resolved_at
        turn = None if is_first or is_bygone else self._fail_again(alert, now, cause_is_over)
        self.alert_count += 1
        self.opened_at = min(self.opened_at, alert.at)
        self._heed_severity(alert)
        if alert.at >= self.last_alert_at or turn:
            self.last_alert_at = max(alert.at, self.last_alert_at)
            self.take_words_of(alert)
        turns = [turn] if turn else []
        if alert.over_at and was_healthy and not is_bygone:
            turns += self.recover(alert.over_at, now)
        return turns

    def take_words_of(self, alert: Occurrence) -> None:
        """Its latest alert's, also when a further report has changed them."""
        self.kind, self.title = alert.kind, alert.title
        self.summary, self.signature = alert.summary, alert.signature
        self._heed_severity(alert)

    def _heed_severity(self, alert: Occurrence) -> None:
        if is_worse(alert.severity, self.worst):
            self.worst = alert.severity
            self.severity = alert.severity if is_worse(alert.severity, self.severity) else self.severity

    def _fail_again(self, alert: Occurrence, now: datetime, cause_is_over: bool) -> Turn | None:
        if self.resolved_at:
            # A partition may be reported as failed since before the recovery, which then was none.
            self.flapping = not self.resolved_by and alert.at >= (self.recovered_at or alert.at)
            self.reopen()
            return Turn.FLAPPED if self.flapping else Turn.FAILED_AGAIN
        self.recovered_at = None
        if self.state == State.ACKNOWLEDGED:
            if not self.covers(now):
                self.reopen()
                return Turn.FAILED_AGAIN
            if (worse := is_worse(alert.severity, self.worst)) or alert.signature != self.signature:
                self.reopen()
                return Turn.WORSE if worse else Turn.DIFFERENT_ERROR
            self.failed_again = True
            return None
        # A failed partition keeps its incident open through good runs, and must not hide what comes later.
        ran_well = alert.succeeded_at and alert.succeeded_at > self.last_alert_at
        if cause_is_over or (ran_well and not self.flapping and alert.at - self.last_alert_at > HEALTHY_FOR):
            self.reopen()
            return Turn.ON_ITS_OWN if cause_is_over else Turn.FAILED_AGAIN
        return None

    def severity_of(self, alert: Occurrence) -> str:
        """Of an alert that has been added. A severity that someone has set holds for the repeats."""
        return self.severity if alert.severity == self.worst else alert.severity

    def recover(self, at: datetime, now: datetime) -> list[Turn]:
        """None of its alerts is unresolved since that time."""
        self.recovered_at = at
        if self.flapping:
            return []
        self.resolve(now)
        return [Turn.RECOVERED]

    def pass_time(self, now: datetime) -> list[Turn]:
        if self.recovered_at and not self.resolved_at and now - self.recovered_at >= HEALTHY_FOR:
            self.resolve(now)
            return [Turn.STAYED_HEALTHY]
        if self.acknowledged_until and not self.covers(now):
            self.acknowledged_until = None
            if not self.recovered_at and (self.failed_again or self.kind in STANDING_KINDS):
                self.reopen()
                return [Turn.RAN_OUT]
        return []

    def acknowledge(self, by: str, length: timedelta | None, now: datetime) -> None:
        """With no length it covers no further failure."""
        self.state, self.failed_again = State.ACKNOWLEDGED.value, False
        self.acknowledged_at, self.acknowledged_by = now, by
        self.acknowledged_until = now + length if length else None
        if self.kind == Kind.SCHEMA_DRIFT:  # nothing else would ever end it
            self.resolve(now, by)

    def resolve(self, now: datetime, by: str = "") -> None:
        self.state, self.resolved_at, self.resolved_by = State.RESOLVED.value, now, by
        self.acknowledged_until = None

    def reopen(self) -> None:
        """It is news to everyone again."""
        self.opening += 1
        self.recovered_at, self.resolved_at, self.resolved_by = None, None, ""
        self.state, self.failed_again = State.OPEN.value, False
        self.acknowledged_at, self.acknowledged_by, self.acknowledged_until = None, "", None


def take_in(
    lives: list[Life], alert: Occurrence, now: datetime, *, cause_is_over: bool = False
) -> tuple[Life, list[tuple[Life, Turn]]]:
    """Add an alert to one of its problem's recent incidents, or to a new one that joins `lives`."""
    unresolved = next((life for life in lives if not life.resolved_at), None)
    turns = []
    if unresolved and not unresolved.takes(alert) and alert.at > unresolved.opened_at:
        unresolved.resolve(now)  # it was flapping, and Tocsin hears only now how long it was healthy
        turns.append((unresolved, Turn.STAYED_HEALTHY))
        unresolved = None
    # A problem has one unresolved incident at a time, so no other may reopen beside it.
    candidates = [life for life in lives if not unresolved or life.was_over_after(alert)]
    candidates.sort(key=lambda life: life.opened_at, reverse=True)
    life = next((one for one in (unresolved, *candidates) if one and one.takes(alert)), None)
    if life is None:
        lives.append(life := Life(alert.asset_id, alert.problem, alert.at, alert.at))
    turns += [(life, turn) for turn in life.add(alert, now, cause_is_over=cause_is_over)]
    return life, turns
