"""Someone says of an alert: this was expected."""

from functools import partial

from django.core.exceptions import ValidationError
from django.utils import timezone

from alerts.detection.smart import teaching
from alerts.detection.tables import configure
from alerts.incidents.alerts.models import MONITOR_KINDS, SMART_KINDS, Alert
from alerts.routing.incidents import actions
from alerts.routing.raising import resolve
from channels.text import clean
from deliveries.db.locks import alerts_lock

MEASURED_KINDS = MONITOR_KINDS | SMART_KINDS


def mark_expected(alert_id: int, by: str, note: str = "") -> bool:
    """Teach its monitor or detector, and resolve it. False if that has been done before.

    Raises ValidationError for a kind of alert that none of them raises.
    """
    if Alert.objects.filter(pk=alert_id).exclude(kind__in=MEASURED_KINDS).exists():
        raise ValidationError(
            f"Alert {alert_id} is not from a table's monitor or a smart alert, so there is nothing to "
            "teach. Resolve its incident instead."
        )
    with alerts_lock():
        now, alert = timezone.now(), Alert.objects.filter(pk=alert_id).first()
        if not alert or "expected_by" in alert.details:
            return False
        own, note = Alert.objects.filter(pk=alert_id), clean(note).strip()
        said = {"expected_by": by, "expected_at": now.isoformat(), "expected_note": note}
        own.update(details=alert.details | said)
        # That a short load was expected says nothing of the empty one after it.
        later = Alert.objects.unresolved().filter(incident=alert.incident_id or 0, id__gt=alert_id)
        is_latest = not later.exists()
        teach = (
            partial(configure.teach, alert)
            if alert.kind in MONITOR_KINDS
            else partial(teaching.teach, alert, now, is_latest=is_latest)
        )
        if is_latest and not alert.resolved_at:
            actions.resolve_expected(alert, by, note, teach)
        else:
            actions.note_expected(alert, by, note)
            resolve(own, now)
            teach()
    return True
