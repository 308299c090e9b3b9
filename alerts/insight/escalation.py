"""What escalation will do next about an alert's incident, unless someone answers it."""

from datetime import datetime, timedelta
from typing import NamedTuple

from alerts.incidents.alerts.models import Alert, Incident, State
from alerts.incidents.causes.regroup import regroup
from alerts.routing.escalation import facts
from alerts.routing.escalation.models import ROLES, Escalation, Policy
from alerts.routing.escalation.runs import Run, came_after, may_start
from alerts.routing.escalation.schedule import EscalationStep
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Case, Hearing
from alerts.routing.resolver.resolve import who_hears
from alerts.routing.rules.wording import listed, on_call


class Standing(NamedTuple):
    """Where an incident stands in one policy."""

    policy: Policy
    run: Run | None  # without one, its clock has not started
    waits_for: int | None  # the acknowledged cause that keeps it waiting


class NextStep(NamedTuple):
    policy: Policy
    what: str
    after: timedelta
    at: datetime | None  # without one, its clock has not started
    waits_for: int | None


def escalations_of(alert: Alert, now: datetime) -> list[Standing]:
    """The policies that have begun on its incident, and those that still may."""
    if not (pk := alert.incident_id):
        return []
    life, runs = facts.lives_of([pk])[pk], facts.runs_of(Escalation.objects.filter(incident=pk))
    wanted = facts.policies_of(Incident.objects.filter(pk=pk))
    standing: dict[facts.Pair, Run | None] = {
        pair: run if pair in wanted else run._replace(due_at=None) for pair, run in runs.items()
    }
    for pair in wanted if not alert.is_history(now) else ():
        run = runs.get(pair)
        is_later = run and (run.opening != life.opening or came_after(run, alert.pk, alert.raised_at))
        if not run or (is_later and may_start(life, run, now)):
            standing[pair] = None
    if not standing:
        return []
    regroup()
    causes = facts.causes_of([pk])
    waiting = facts.answered(standing, causes, now)
    return [
        Standing(policy, standing[pk, policy.pk], causes[pk] if (pk, policy.pk) in waiting else None)
        for policy in Policy.objects.filter(id__among={policy for _, policy in standing})
    ]


def steps_ahead(
    alert: Alert, policy: Policy, run: Run | None, configuration: Configuration, now: datetime
) -> list[tuple[EscalationStep, Hearing]]:
    steps = [step for step in policy.timetable() if not run or step.after > run.done]
    cases = [Case.of(alert)._replace(step=(policy.pk, step)) for step in steps]
    return list(zip(steps, who_hears(cases, configuration, now), strict=True))


def next_steps(alert: Alert, now: datetime) -> list[NextStep]:
    if alert.withheld_for or not alert.incident or alert.incident.state != State.OPEN:
        return []
    found, configuration = [], Configuration()
    for policy, run, waits_for in escalations_of(alert, now):
        if (not run or run.due_at) and (ahead := steps_ahead(alert, policy, run, configuration, now)):
            after = ahead[0][0].after
            what = " ".join(_in_words(step, hearing) for step, hearing in ahead if step.after == after)
            found.append(NextStep(policy, what, after, run.started_at + after if run else None, waits_for))
    return found


def told_by(step: EscalationStep) -> str:
    teams, roles = (f"the team {team}" for team in step.teams), (ROLES[role] for role in step.roles)
    rotations = [*map(on_call, step.on_call), *(on_call(name, is_next=True) for name in step.next_on_call)]
    return listed([*step.channels, *teams, *step.users, *roles, *rotations], "and")


def _in_words(step: EscalationStep, hearing: Hearing) -> str:
    if step.is_reminder:
        return "Sends a reminder."
    gaps = "; ".join(dict.fromkeys(one.sentence for one in hearing.passed_over))
    return f"Tells {told_by(step)}." + (f" Passed over: {gaps}." if gaps else "")
