"""The answer for someone who hears of an alert only through a later step of its escalation."""

from datetime import datetime

from alerts.accounts.roles import Permission
from alerts.common.durations import spell_duration
from alerts.incidents.alerts.models import Alert
from alerts.insight.escalation import escalations_of, steps_ahead
from alerts.insight.explain.chain import Answer, Conclusion, Whom, clock
from alerts.insight.faults import fixes_for, name_of
from alerts.routing.escalation.facts import lives_of
from alerts.routing.escalation.runs import why_stopped
from alerts.routing.resolver.configuration import Configuration


def by_escalation(alert: Alert, whom: Whom, configuration: Configuration, now: datetime) -> Answer | None:
    for policy, run, waits_for in escalations_of(alert, now):
        told = (
            (step.after, one.origin)
            for step, hearing in steps_ahead(alert, policy, run, configuration, now)
            for one in hearing.recipients
            if whom.is_at(one.channel.pk, one.address)
        )
        if not (first := next(told, None)):
            continue
        after, origin = first
        tells = f"{name_of(origin)} tells {'its next people' if whom == Whom() else whom.label}"
        delay = spell_duration(after)
        life = lives_of([alert.incident_id or 0])[alert.incident_id or 0]
        if why := why_stopped(life):
            outcome = Conclusion.CANCELLED if life.resolved_at else Conclusion.ACKNOWLEDGED
            text = f"{tells} after {delay}, and it stopped before that step: {why}."
        elif waits_for:
            outcome = Conclusion.ACKNOWLEDGED
            text = f"{tells} after {delay}, but not while its cause, incident {waits_for}, is acknowledged."
        elif run is None or run.due_at:
            when = f"at {clock(run.started_at + after)}" if run else f"{delay} after it is first sent"
            outcome = Conclusion.AWAITS_ESCALATION
            text = f"{tells} {when}, unless it is acknowledged or resolved by then."
        else:
            continue
        return Answer(outcome, text, Permission.VIEW_NOTIFICATIONS, fixes_for(origin))
    return None
