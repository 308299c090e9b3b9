"""A workflow's failures in a row. `after_success` and `after_failure` count them, result by result."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple


class Streak(NamedTuple):
    """All that has to be remembered of a workflow's results."""

    succeeded_at: datetime | None = None
    failures: int = 0  # since then
    failed_at: datetime | None = None

    def is_over_by(self, at: datetime) -> bool:
        """Whether a later success is known already."""
        return self.succeeded_at is not None and at < self.succeeded_at

    def is_cut_by(self, success_at: datetime) -> bool:
        return not self.is_over_by(success_at) and self.failed_at is not None and success_at < self.failed_at


def after_success(streak: Streak, at: datetime, failure_times: Iterable[datetime] = ()) -> Streak:
    """`failure_times`, those of the streak, are needed only for a success that is reported out of order."""
    if streak.is_over_by(at):
        return streak
    later = [moment for moment in failure_times if moment > at]
    return Streak(at, len(later), max(later, default=None))


def after_failure(streak: Streak, at: datetime) -> tuple[Streak, int]:
    """Also which failure in a row this is."""
    if streak.is_over_by(at):
        return streak, 1
    failures = streak.failures + 1
    return Streak(streak.succeeded_at, failures, max(at, streak.failed_at or at)), failures


def withheld_for(failures: int, after_failures: int) -> str:
    """Why that failure in a row is only recorded, or nothing."""
    if failures >= after_failures:
        return ""
    return f"Failure {failures} in a row, and the workflow alerts after {after_failures}"
