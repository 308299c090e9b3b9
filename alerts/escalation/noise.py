"""Noise control. Folding a workflow's results through `after_success` and `after_failure` replays it."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db.models import Min
from django.utils import timezone

from alerts.inbox.models import Alert, AlertRow, Kind
from alerts.inbox.signature import error_signature
from deliveries.models import Notice
from deliveries.outbox import Route


class Noise(NamedTuple):
    after_failures: int = 1
    summarise_every: timedelta | None = None


class Streak(NamedTuple):
    """All that has to be remembered of a workflow's results."""

    succeeded_at: datetime | None = None
    failures: int = 0  # since then
    failed_at: datetime | None = None
    signature: str = ""  # of the last failure that was let through, while repeats are summarised
    told_at: datetime | None = None  # when that one went, or the summary of its repeats will

    def is_over_by(self, at: datetime) -> bool:
        """Whether a later success is known already."""
        return self.succeeded_at is not None and at < self.succeeded_at

    def is_cut_by(self, success_at: datetime) -> bool:
        return not self.is_over_by(success_at) and self.failed_at is not None and success_at < self.failed_at


class Verdict(NamedTuple):
    failures: int  # in a row, with this one
    reason: str
    withheld: bool = False
    until: datetime | None = None  # withheld with no time: never sent


def after_success(streak: Streak, at: datetime, failure_times: Iterable[datetime] = ()) -> Streak:
    """`failure_times`, those of the streak, are needed only for a success that is reported out of order."""
    if streak.is_over_by(at):
        return streak
    later = [moment for moment in failure_times if moment > at]
    return Streak(at, len(later), max(later, default=None))


def after_failure(
    streak: Streak, noise: Noise, at: datetime, status: str, error: str, now: datetime
) -> tuple[Streak, Verdict]:
    if streak.is_over_by(at):
        return streak, _by_count(1, noise)
    failures = streak.failures + 1
    counted = Streak(streak.succeeded_at, failures, max(at, streak.failed_at or at))
    verdict = _by_count(failures, noise)
    if verdict.withheld or not noise.summarise_every:
        return counted, verdict

    signature = f"{status}:{error_signature(error)}"
    if signature != streak.signature or streak.told_at is None:
        verdict = Verdict(failures, "This error is news")
    elif (until := streak.told_at if streak.told_at > now else streak.told_at + noise.summarise_every) > now:
        when = f"{until.astimezone(UTC):%a %d %b %H:%M} UTC"
        verdict = Verdict(failures, f"The same error again; it waits for the summary of {when}", True, until)
    else:
        verdict = Verdict(failures, "The same error again, but the first for a whole period")
    return counted._replace(signature=signature, told_at=verdict.until or now), verdict


def _by_count(failures: int, noise: Noise) -> Verdict:
    if noise.after_failures == 1:
        return Verdict(failures, "The workflow alerts on every failure")
    reason = f"Failure {failures} in a row, and the workflow alerts after {noise.after_failures}"
    return Verdict(failures, reason, failures < noise.after_failures)


def without_noise(routes: list[Route], alerts: Sequence[AlertRow]) -> list[Route]:
    """Carry out the verdicts that the alerts were raised with."""
    withheld = {alert.id: alert.withheld_until for alert in alerts if alert.withheld_for}
    if not withheld:
        return routes
    now = timezone.now()
    first_unchecked = dict(
        Alert.objects.filter(checked_at=None, kind=Kind.RUN_FAILED, withheld_for="")
        .filter(asset__among={alert.asset_id for alert in alerts if alert.withheld_until})
        .values_list("asset")
        .annotate(Min("raised_at"))
    )
    behind = Alert.objects.filter(id__among=withheld, asset__among=first_unchecked)
    # A summary must not overtake the failure that it repeats, so these go with that one.
    with_check = {
        pk
        for pk, asset_id, at in behind.values_list("id", "asset", "raised_at")
        if first_unchecked[asset_id] <= at
    }
    for route in routes:
        if route.waits_for_check and route.alert_id in with_check:
            continue
        if (until := withheld.get(route.alert_id)) and until > now:
            route.due_at, route.batch, route.occasion = until, "repeats", Notice.Occasion.REPEATS
    return [route for route in routes if withheld.get(route.alert_id, now)]
