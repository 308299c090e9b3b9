"""The answer for someone who hears of an alert only through a later step of its escalation."""

from datetime import datetime

from alerts.accounts.roles import Permission
from alerts.common.durations import spell_duration
from alerts.incidents.alerts.models import Alert
from alerts.insight.escalation import escalations_of, steps_ahead
from alerts.insight.explain.chain import Answer, Conclusion, Whom, clock
from alerts.insight.faults import fixes_for, name_of
from alerts.routing.escalation.schedule import stopped_by


def by_escalation(alert: Alert, whom: Whom, now: datetime) -> Answer | None:
    for policy, row in escalations_of(alert, now):
        told = (
            (step.after, one.origin)
            for step, hearing in steps_ahead(alert, policy, row, now)
            for one in hearing.recipients
            if whom.is_at(one.channel.pk, one.address)
        )
        if not (first := next(told, None)):
            continue
        after, origin = first
        tells = f"{name_of(origin)} tells {'its next people' if whom == Whom() else whom.label}"
        delay = spell_duration(after)
        if row and row.follows:
            outcome = Conclusion.PASSED_OVER
            text = f"{tells} once for all repeats of a problem: see alert {row.follows}."
        elif why := stopped_by(alert.acknowledged_by, alert.resolved_at is not None):
            outcome = Conclusion.ACKNOWLEDGED if alert.acknowledged_at else Conclusion.CANCELLED
            text = f"{tells} after {delay}, and it stopped before that step: {why}."
        elif row is None or row.due_at:
            when = f"at {clock(row.started_at + after)}" if row else f"{delay} after it is first sent"
            outcome = Conclusion.AWAITS_ESCALATION
            text = f"{tells} {when}, unless it is acknowledged or resolved by then."
        else:
            continue
        return Answer(outcome, text, Permission.VIEW_NOTIFICATIONS, fixes_for(origin))
    return None
