"""The answer for a destination that does without an alert because of its incident."""

from collections.abc import Collection

from django.db.models import Q

from alerts.accounts.roles import Permission
from alerts.incidents.alerts.models import Alert
from alerts.incidents.causes.models import Follower, Link
from alerts.insight.explain.chain import Answer, Conclusion, Whom, clock, sentence
from alerts.insight.timeline import how_covered
from alerts.routing.escalation.facts import notices_of
from deliveries.codes import ReasonCode
from deliveries.models import LogEntry, Notice

CONCLUSIONS: dict[str, Conclusion] = {
    ReasonCode.REPEAT: Conclusion.REPEAT,
    ReasonCode.FOLLOWER: Conclusion.FOLLOWER,
    ReasonCode.ACKNOWLEDGED: Conclusion.ACKNOWLEDGED,
    ReasonCode.CAUSE_ACKNOWLEDGED: Conclusion.CAUSE_ACKNOWLEDGED,
}
_LOGS = Permission.VIEW_NOTIFICATION_LOGS


def left_out(alert: Alert, place: tuple[int, str], code: str, reason: str) -> Answer:
    outcome = CONCLUSIONS[code]
    if outcome == Conclusion.ACKNOWLEDGED:
        return (
            Answer(outcome, how_covered(alert))
            if alert.covered_at
            else Answer(outcome, sentence(reason), _LOGS)
        )
    incidents = {alert.incident_id or 0} if outcome == Conclusion.REPEAT else _kin_of(alert)
    instead = _other_message(alert, incidents, Q(channel=place[0], address=place[1]))
    return Answer(outcome, f"{sentence(reason)} {instead}".rstrip(), _LOGS)


def by_another_alert(alert: Alert, whom: Whom) -> Answer | None:
    """An escalation step sends only its incident's latest alert, which may be another than this one."""
    theirs = Q(channel=whom.channel_id) if whom.channel_id else Q()
    theirs &= Q(address=whom.address) if whom.address else Q()
    steps = Q(occasion=Notice.Occasion.ESCALATION)
    if alert.incident_id and (instead := _other_message(alert, [alert.incident_id], theirs & steps)):
        return Answer(
            Conclusion.PASSED_OVER, f"Its incident escalates once for all its alerts. {instead}", _LOGS
        )
    return None


def _kin_of(alert: Alert) -> set[int]:
    causes = {
        *Link.objects.filter(alert=alert).values_list("cause__incident", flat=True),
        *Follower.objects.filter(incident=alert.incident_id).values_list("cause", flat=True),
    }
    others = Follower.objects.filter(cause__among=causes).values_list("incident", flat=True)
    return {*causes, *others} - {alert.incident_id or 0}


def _other_message(alert: Alert, incident_ids: Collection[int], where: Q) -> str:
    """The last before this alert, or else the first after it, and what became of it."""
    others = notices_of(incident_ids).filter(where, envelope__isnull=False).exclude(alert_id=alert.pk)
    others = others.filter(state__in=(Notice.State.SENT, Notice.State.FAILED, *Notice.UNFINISHED)).order_by(
        "id"
    )
    if not (notice := others.filter(alert_id__lt=alert.pk).last() or others.first()):
        return ""
    about = f"The message about alert {notice.alert_id}"
    if notice.state != Notice.State.SENT:
        return (
            f"{about} {'could not be sent' if notice.state == Notice.State.FAILED else 'has yet to arrive'}."
        )
    rows = LogEntry.objects.filter(links__alert_id=notice.alert_id, message_id=notice.envelope.uid)
    at = rows.filter(status=LogEntry.Status.SENT).values_list("at", flat=True).first()
    return f"{about} was sent{f' at {clock(at)}' if at else ''}."
