"""What escalation will do next about one alert, unless someone answers it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from alerts.detection.escalation import policies_of
from alerts.incidents.alerts.models import Alert
from alerts.routing.escalation.models import ROLES, Escalation, Policy
from alerts.routing.escalation.schedule import EscalationStep
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Case, LaterStep
from alerts.routing.resolver.resolve import who_hears
from alerts.routing.rules.wording import listed


class NextStep(NamedTuple):
    policy: Policy
    what: str
    after: timedelta
    at: datetime | None  # without one, its clock has not started
    follows: int | None  # the alert whose escalation stands for this repeat of it


def later_steps(alert: Alert, now: datetime) -> Sequence[LaterStep]:
    [hearing] = who_hears([Case.of(alert)], Configuration(), now, later_steps=True)
    return hearing.later


def _escalations_of(alert: Alert, now: datetime) -> list[tuple[Policy, Escalation | None]]:
    """The policies that have begun on it, each with its progress, and those that still may."""
    begun = {row.policy_id: row for row in Escalation.objects.filter(alert=alert)}
    may_begin = set() if alert.is_history(now) else policies_of(alert.pk)
    return [
        (policy, begun.get(policy.pk)) for policy in Policy.objects.filter(id__among={*begun, *may_begin})
    ]


def next_steps(alert: Alert, now: datetime) -> list[NextStep]:
    if alert.state != Alert.State.OPEN or (alert.withheld_for and not alert.withheld_until):
        return []
    found = []
    escalations = _escalations_of(alert, now)
    resolved = later_steps(alert, now) if escalations else ()
    for policy, row in escalations:
        follows = row.follows if row else None
        if follows:
            row = Escalation.objects.filter(alert=follows, policy=policy).first()
        if (row or follows) and not (row and row.due_at):
            continue
        done = timedelta(seconds=row.done_seconds if row else 0)
        if ahead := [step for step in policy.timetable() if step.after > done]:
            after = ahead[0].after
            what = " ".join(_in_words(step) for step in ahead if step.after == after)
            due = (one for one in resolved if (one.origin.id, one.step.after) == (policy.pk, after))
            if gaps := dict.fromkeys(gap.sentence for one in due for gap in one.passed_over):
                what += f" Passed over: {'; '.join(gaps)}."
            found.append(NextStep(policy, what, after, row.started_at + after if row else None, follows))
    return found


def told_by(step: EscalationStep) -> str:
    teams, roles = (f"the team {team}" for team in step.teams), (ROLES[role] for role in step.roles)
    return listed([*step.channels, *teams, *step.users, *roles], "and")


def _in_words(step: EscalationStep) -> str:
    return "Sends a reminder." if step.is_reminder else f"Tells {told_by(step)}."
