"""What escalation will do next about one alert, unless someone answers it."""

from datetime import datetime, timedelta
from typing import NamedTuple

from alerts.detection.escalation import policies_of
from alerts.incidents.alerts.models import Alert, State
from alerts.routing.escalation.models import ROLES, Escalation, Policy
from alerts.routing.escalation.schedule import EscalationStep
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Case, Hearing
from alerts.routing.resolver.resolve import who_hears
from alerts.routing.rules.wording import listed


class NextStep(NamedTuple):
    policy: Policy
    what: str
    after: timedelta
    at: datetime | None  # without one, its clock has not started
    follows: int | None  # the alert whose escalation stands for this repeat of it


def escalations_of(alert: Alert, now: datetime) -> list[tuple[Policy, Escalation | None]]:
    """The policies that have begun on it, each with its progress, and those that still may."""
    begun = {row.policy_id: row for row in Escalation.objects.filter(alert=alert)}
    may_begin = set() if alert.is_history(now) else policies_of(alert.pk)
    return [
        (policy, begun.get(policy.pk)) for policy in Policy.objects.filter(id__among={*begun, *may_begin})
    ]


def steps_ahead(
    alert: Alert, policy: Policy, progress: Escalation | None, now: datetime
) -> list[tuple[EscalationStep, Hearing]]:
    done = timedelta(seconds=progress.done_seconds if progress else 0)
    steps = [step for step in policy.timetable() if step.after > done]
    cases = [Case.of(alert)._replace(step=(policy.pk, step)) for step in steps]
    return list(zip(steps, who_hears(cases, Configuration(), now), strict=True))


def next_steps(alert: Alert, now: datetime) -> list[NextStep]:
    if alert.state != State.OPEN or (alert.withheld_for):
        return []
    found = []
    for policy, row in escalations_of(alert, now):
        follows = row.follows if row else None
        if follows:
            row = Escalation.objects.filter(alert=follows, policy=policy).first()
        if (row or follows) and not (row and row.due_at):
            continue
        if ahead := steps_ahead(alert, policy, row, now):
            after = ahead[0][0].after
            what = " ".join(_in_words(step, hearing) for step, hearing in ahead if step.after == after)
            found.append(NextStep(policy, what, after, row.started_at + after if row else None, follows))
    return found


def told_by(step: EscalationStep) -> str:
    teams, roles = (f"the team {team}" for team in step.teams), (ROLES[role] for role in step.roles)
    return listed([*step.channels, *teams, *step.users, *roles], "and")


def _in_words(step: EscalationStep, hearing: Hearing) -> str:
    if step.is_reminder:
        return "Sends a reminder."
    gaps = "; ".join(dict.fromkeys(one.sentence for one in hearing.passed_over))
    return f"Tells {told_by(step)}." + (f" Passed over: {gaps}." if gaps else "")
