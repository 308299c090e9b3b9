"""Noise control. Folding a workflow's results through `after_success` and `after_failure` replays it."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from alerts.common.signature import error_signature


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


class NoiseVerdict(NamedTuple):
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
) -> tuple[Streak, NoiseVerdict]:
    if streak.is_over_by(at):
        return streak, _by_count(1, noise)
    failures = streak.failures + 1
    counted = Streak(streak.succeeded_at, failures, max(at, streak.failed_at or at))
    verdict = _by_count(failures, noise)
    if verdict.withheld or not noise.summarise_every:
        return counted, verdict

    signature = f"{status}:{error_signature(error)}"
    if signature != streak.signature or streak.told_at is None:
        verdict = NoiseVerdict(failures, "This error is news")
    elif (until := streak.told_at if streak.told_at > now else streak.told_at + noise.summarise_every) > now:
        when = f"{until.astimezone(UTC):%a %d %b %H:%M} UTC"
        verdict = NoiseVerdict(
            failures, f"The same error again; it waits for the summary of {when}", True, until
        )
    else:
        verdict = NoiseVerdict(failures, "The same error again, but the first for a whole period")
    return counted._replace(signature=signature, told_at=verdict.until or now), verdict


def _by_count(failures: int, noise: Noise) -> NoiseVerdict:
    if noise.after_failures == 1:
        return NoiseVerdict(failures, "The workflow alerts on every failure")
    reason = f"Failure {failures} in a row, and the workflow alerts after {noise.after_failures}"
    return NoiseVerdict(failures, reason, failures < noise.after_failures)
