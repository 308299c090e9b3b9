"""The answer for someone whom only a step of an escalation would tell."""

from datetime import datetime, timedelta

from django.utils import timezone

from alerts.accounts.roles import Permission
from alerts.common.durations import spell_duration
from alerts.incidents.alerts.models import Alert
from alerts.insight.escalation import escalations_of
from alerts.insight.explain.chain import Answer, Conclusion, Whom, clock
from alerts.routing.escalation.models import Policy
from alerts.routing.escalation.schedule import EscalationStep, stopped_by
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Case
from alerts.routing.resolver.resolve import who_hears


def by_escalation(alert: Alert, whom: Whom, now: datetime) -> Answer | None:
    for policy, row in escalations_of(alert, now):
        done = timedelta(seconds=row.done_seconds if row else 0)
        if (row and row.follows) or not (step := _step_that_tells(whom, policy, done, alert)):
            continue
        name, delay = f'The escalation "{policy}"', spell_duration(step.after)
        if why := stopped_by(alert.acknowledged_by, alert.resolved_at is not None):
            outcome = Conclusion.ACKNOWLEDGED if alert.acknowledged_at else Conclusion.CANCELLED
            text = f"{name} tells {_name(whom)} after {delay}, and it stopped before that step: {why}."
        elif row is None or row.due_at:
            when = f"at {clock(row.started_at + step.after)}" if row else f"{delay} after it is first sent"
            outcome = Conclusion.AWAITS_ESCALATION
            text = f"{name} tells {_name(whom)} {when}, unless it is acknowledged or resolved by then."
        else:
            continue
        return Answer(outcome, text, Permission.VIEW_NOTIFICATIONS)
    return None


def _name(whom: Whom) -> str:
    return "its next people" if whom == Whom() else whom.label


def _step_that_tells(whom: Whom, policy: Policy, done: timedelta, alert: Alert) -> EscalationStep | None:
    for step in policy.read_steps():
        [told] = who_hears([Case.of(alert)._replace(step=(policy.pk, step))], Configuration(), timezone.now())
        if step.after > done and any(whom.is_at(one.channel.pk, one.address) for one in told.recipients):
            return step
    return None
