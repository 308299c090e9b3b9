"""Alertmanager drops a notification that is refused, so the refusal itself is an alert on the service."""

from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone
from ninja.errors import HttpError

from alerts.facts.catalog.identity import AssetKey, asset_ids
from alerts.facts.services.models import Condition
from alerts.intake.alertmanager.reports import OversizedAlertError
from alerts.intake.alertmanager.store import ConditionReport, store_conditions
from channels.message import Severity
from deliveries.db.locks import conditions_lock

_FINGERPRINT = "refused"
# An accepted request does not show that the refused group now fits, since it may be another group.
# A day without a refusal does, as a group is sent again every four hours by default.
OVER_AFTER = timedelta(days=1)


def note_refusal(service: AssetKey, cause: HttpError) -> None:
    asset_id = asset_ids([service])[service]
    with conditions_lock():
        now = timezone.now()
        if not _open().filter(asset=asset_id, changed_at__gt=now - OVER_AFTER).update(changed_at=now):
            store_conditions(service, [_report(service, cause, now)])


def end_old_refusal(service: AssetKey) -> None:
    now = timezone.now()
    own = _open().filter(asset__name=service.name, asset__source=service.source)
    old = own.filter(changed_at__lte=now - OVER_AFTER).values_list(*ConditionReport._fields)
    store_conditions(service, [ConditionReport(*row)._replace(ended_at=now) for row in old])


def _open() -> QuerySet[Condition]:
    return Condition.objects.filter(fingerprint=_FINGERPRINT, ended_at=None)


def _report(service: AssetKey, cause: HttpError, now: datetime) -> ConditionReport:
    advice = (
        "Give that alert's rule fewer of them."
        if isinstance(cause, OversizedAlertError)
        else "More labels in the route's group_by make smaller groups."
    )
    return ConditionReport(
        fingerprint=_FINGERPRINT,
        started_at=now,
        ended_at=None,
        severity=Severity.CRITICAL,
        title=f"Alerts for {service.name} were refused",
        summary=f"{cause}. None of that notification's alerts was stored, so look at them in Alertmanager. "
        + advice,
        details={"labels": {}, "annotations": {}, "url": ""},
    )
