"""What an explanation is made of."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from django.db.models import TextChoices
from django.utils import timezone

from alerts.accounts.roles import Permission
from alerts.insight.faults import Fix


class Conclusion(TextChoices):
    """Each label is an answer that names no channel, so that anyone who may read alerts may see it."""

    SENT = "sent", "It was sent"
    QUEUED = "queued", "It is queued to be sent"
    RETRYING = "retrying", "Sending failed, and will be tried again"
    HELD = "held", "It is held back for now"
    AWAITS_CHECK = "awaits_check", "It waits for the next check"
    AWAITS_ESCALATION = "awaits_escalation", "It waits for a step of its escalation"
    NOT_JUDGED = "not_judged", "It is stored, and waits for a worker"
    FAILED = "failed", "It could not be sent"
    ACKNOWLEDGED = "acknowledged", "It was acknowledged before it was sent"
    CAUSE_ACKNOWLEDGED = "cause_acknowledged", "Its cause was known there, and acknowledged"
    REPEAT = "repeat", "Another message about its incident stands for it"
    FOLLOWER = "follower", "A message about its cause stands for it"
    CANCELLED = "cancelled", "It was cancelled before it was sent"
    WITHHELD = "withheld", "Noise control kept it back"
    TOO_OLD = "too_old", "It was over 24 hours old"
    THROUGH_TEAM = "through_team", "Their team hears by its channel"
    PASSED_OVER = "passed_over", "It was not sent to them"
    NOT_A_RECIPIENT = "not_a_recipient", "It was meant for others"
    NO_RECIPIENTS = "no_recipients", "Nobody was set to hear of it"
    WILL_RETRY = "will_retry", "The orchestrator will retry the run"
    NO_ALERT = "no_alert", "It raised no alert"
    NOT_REPORTED = "not_reported", "No such thing was reported"


PENDING = {
    Conclusion.QUEUED,
    Conclusion.RETRYING,
    Conclusion.HELD,
    Conclusion.AWAITS_CHECK,
    Conclusion.AWAITS_ESCALATION,
    Conclusion.NOT_JUDGED,
}


class ExplainedStep(NamedTuple):
    at: datetime | None
    stage: str
    text: str
    tone: str = "plain"
    needs: Permission = Permission.READ
    by_today: bool = False  # the past is not on record, so today's facts stand in


class Answer(NamedTuple):
    outcome: Conclusion
    because: str = ""
    needs: Permission = Permission.READ  # to read `because`
    fixes: tuple[Fix, ...] = ()


class Whom(NamedTuple):
    """A person, a channel, or one address of a channel. With neither, anyone."""

    address: str = ""
    channel_id: int | None = None
    label: str = "anyone"

    def is_at(self, channel_id: int | None, address: str) -> bool:
        return self.channel_id in (None, channel_id) and self.address in ("", address)


@dataclass(frozen=True)
class Explanation:
    title: str
    answer: Answer
    chain: list[ExplainedStep]
    alert_id: int | None = None
    incident_id: int | None = None
    abridged: bool = False  # the reader may not see all of it

    @property
    def tone(self) -> str:
        outcome = self.answer.outcome
        tones = {Conclusion.SENT: "good", Conclusion.FAILED: "bad"} | dict.fromkeys(PENDING, "warn")
        return tones.get(outcome, "info")

    def seen_by(self, can: Callable[[Permission], bool]) -> "Explanation":
        chain = [link for link in self.chain if can(link.needs)]
        answer = self.answer if can(self.answer.needs) else Answer(self.answer.outcome)
        return replace(
            self, answer=answer, chain=chain, abridged=(answer, chain) != (self.answer, self.chain)
        )


def clock(moment: datetime) -> str:
    """In the reader's time zone."""
    return f"{timezone.localtime(moment):%H:%M %Z on %a %d %b}"


def sentence(text: str) -> str:
    return f"{text.rstrip('.')}."
