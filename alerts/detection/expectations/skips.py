"""Runs that were due during a mute which says that runs are skipped. They are not asked for."""

from collections.abc import Collection, Sequence
from datetime import datetime

from alerts.common.alert_window import ALERT_WINDOW
from alerts.detection.expectations import findings
from alerts.detection.expectations.models import Expectation
from alerts.incidents.alerts.models import Alert, Kind, Mute
from alerts.incidents.alerts.mutes import mutes_by_asset
from alerts.routing.raising import resolve
from deliveries.db.sql import update_rows


def skip_muted_runs(expectations: Collection[Expectation], until: datetime) -> None:
    """No further than `until`, since a mute may yet be ended early. The caller stores the expectations."""
    dues = {expected.pk: due for expected in expectations if (due := expected.next_due()) and due <= until}
    if not dues or not (mutes := _skipping(min(dues.values()), until)):
        return
    covering = mutes_by_asset(mutes, dues)
    for expected in expectations:
        _skip(expected, covering.get(expected.pk, []), until)


def withdraw_skipped_misses(now: datetime) -> None:
    """A mute may be made, or say that runs are skipped, only after one was missed."""
    if not (mutes := _skipping(now - ALERT_WINDOW, now)):
        return
    missed = list(Alert.objects.unresolved().filter(kind=Kind.RUN_MISSED).only("key", "asset", "details"))
    dues = {alert: datetime.fromisoformat(alert.details["due_at"]) for alert in missed}
    missed = [alert for alert in missed if any(mute.in_force_until(dues[alert]) for mute in mutes)]
    covering = mutes_by_asset(mutes, {alert.asset_id for alert in missed}) if missed else {}
    skipped = [alert for alert in missed if _mute_at(dues[alert], covering.get(alert.asset_id, []))]
    if not skipped:
        return
    keys, rows = {alert.key for alert in skipped}, []
    stored = Expectation.objects.filter(asset__among=[alert.asset_id for alert in skipped])
    for expected in stored.select_related("asset"):
        if findings.absence_key(expected) in keys:
            before = expected.asked_since
            _skip(expected, covering[expected.pk], now)
            # A new `since` makes the next missed run a new alert.
            since = expected.asked_since if expected.asked_since > before else now
            rows.append((expected.pk, since, expected.excuse, now))
    update_rows(Expectation, ["asset", "since", "excuse", "look_at"], rows)
    resolve(Alert.objects.filter(key__among=keys), now)


def _skipping(since: datetime, until: datetime) -> list[Mute]:
    return list(Mute.objects.filter(skip_runs=True, start__lte=until, end__gt=since))


def _mute_at(due: datetime, mutes: Sequence[Mute]) -> tuple[Mute, datetime] | None:
    return next(((mute, end) for mute in mutes if (end := mute.in_force_until(due))), None)


def _skip(expected: Expectation, mutes: Sequence[Mute], until: datetime) -> None:
    timetable = expected.timetable if mutes else None
    while timetable and (due := expected.next_due()) and due <= until and (found := _mute_at(due, mutes)):
        mute, end = found
        expected.unheard_until = timetable.since_skipping(due, min(end, until))
        why = f'the mute "{mute}" says that runs are skipped'
        expected.excuse = f"The run due at {findings.local(due, expected)} was not checked: {why}."
