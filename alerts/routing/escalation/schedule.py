"""What a policy does and when, as pure functions of the policy, a run's start and the time."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from alerts.common.durations import spell_duration

# A storm's alerts are first sent a few seconds apart, and must still share each step's message.
GATHERING = timedelta(minutes=1)


class EscalationStep(NamedTuple):
    """Whom to tell once an incident has gone unanswered for so long. With nobody, it is a reminder."""

    after: timedelta
    channels: Sequence[str] = ()
    teams: Sequence[str] = ()
    users: Sequence[str] = ()
    roles: Sequence[str] = ()
    on_call: Sequence[str] = ()  # rotations
    next_on_call: Sequence[str] = ()

    @property
    def is_reminder(self) -> bool:
        return not (self.channels or self.names_people)

    @property
    def names_people(self) -> bool:
        return any((self.teams, self.users, self.roles, self.on_call, self.next_on_call))


class Position(NamedTuple):
    """Where one incident stands in one policy."""

    policy_id: int
    started_at: datetime
    done: timedelta


class Progress(NamedTuple):
    steps: list[EscalationStep]  # to take now
    done: timedelta  # every step up to this delay is behind it
    due_at: datetime | None  # the next step; none once it is over
    reason: str


def timetable(
    steps: Sequence[EscalationStep], remind_every: timedelta | None, reminders: int
) -> list[EscalationStep]:
    repeated = [EscalationStep(remind_every * n) for n in range(1, reminders + 1)] if remind_every else []
    return sorted([*steps, *repeated], key=lambda step: step.after)


def progress(
    table: Sequence[EscalationStep],
    started_at: datetime,
    done: timedelta,
    now: datetime,
    in_company: bool = False,
) -> Progress:
    """The steps that are due. `in_company`, another incident's step is going, and one nearly due joins it."""
    ahead = [step for step in table if step.after > done]
    early = min(GATHERING, (ahead[0].after - done) / 4) if ahead and in_company else timedelta()
    due = [step for step in ahead if started_at + step.after <= now + early]
    due_at = started_at + ahead[len(due)].after if len(due) < len(ahead) else None
    if not due:
        return Progress([], done, due_at, "No step is due yet" if ahead else "Every step has been taken")
    # After an outage, one reminder says it all.
    steps = [step for step in due if not step.is_reminder] + [s for s in due if s.is_reminder][-1:]
    return Progress(steps, due[-1].after, due_at, f"Not acknowledged after {spell_duration(due[-1].after)}")


def progress_together(
    tables: Mapping[int, Sequence[EscalationStep]], positions: Sequence[Position], now: datetime
) -> list[Progress]:
    """For the escalations that are due within `GATHERING`, in their order."""
    going = {(pk, done) for pk, start, done in positions if progress(tables[pk], start, done, now).steps}
    return [progress(tables[pk], start, done, now, (pk, done) in going) for pk, start, done in positions]
