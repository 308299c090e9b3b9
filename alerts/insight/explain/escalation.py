"""The answer for someone whom only a step of an escalation would tell."""

from datetime import datetime, timedelta

from alerts.accounts.roles import Permission
from alerts.common.durations import spell_duration
from alerts.incidents.alerts.models import Alert
from alerts.insight.escalation import later_steps
from alerts.insight.explain.chain import Answer, Conclusion, Whom, clock
from alerts.insight.faults import fixes_for, name_of
from alerts.routing.escalation.models import Escalation
from alerts.routing.escalation.schedule import stopped_by


def by_escalation(alert: Alert, whom: Whom, now: datetime) -> Answer | None:
    rows = {row.policy_id: row for row in Escalation.objects.filter(alert=alert)}
    for later in later_steps(alert, now):
        row, after = rows.get(later.origin.id), later.step.after
        if not any(whom.is_at(one.channel.pk, one.address) for one in later.recipients):
            continue
        if after <= timedelta(seconds=row.done_seconds if row else 0):
            continue
        tells = f"{name_of(later.origin)} tells {'its next people' if whom == Whom() else whom.label}"
        delay = spell_duration(after)
        if row and row.follows:
            outcome = Conclusion.PASSED_OVER
            text = f"{tells} once for all repeats of a problem: see alert {row.follows}."
        elif why := stopped_by(alert.acknowledged_by, alert.resolved_at is not None):
            outcome = Conclusion.ACKNOWLEDGED if alert.acknowledged_at else Conclusion.CANCELLED
            text = f"{tells} after {delay}, and it stopped before that step: {why}."
        elif row.due_at if row else not alert.is_history(now):
            when = f"at {clock(row.started_at + after)}" if row else f"{delay} after it is first sent"
            outcome = Conclusion.AWAITS_ESCALATION
            text = f"{tells} {when}, unless it is acknowledged or resolved by then."
        else:
            continue
        return Answer(outcome, text, Permission.VIEW_NOTIFICATIONS, fixes_for(later.origin))
    return None
