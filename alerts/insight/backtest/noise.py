"""What noise control makes of a history."""

from collections.abc import Mapping
from datetime import datetime

from alerts.detection.workflows.noise import Streak, after_failure, after_success, withheld_for
from alerts.facts.workflows.models import ALERTING, failure_key
from alerts.insight.backtest.excerpt import Excerpt


def withheld(excerpt: Excerpt, after_failures: Mapping[int, int]) -> set[str]:
    """The keys of the alerts that are only recorded."""
    keys = set()
    for asset_id, needed in after_failures.items():
        streak, failure_times = Streak(), list[datetime]()
        for run in excerpt.results.get(asset_id, ()):
            if run.status in ALERTING:
                failure_times += [] if streak.is_over_by(run.at) else [run.at]
                streak, failures = after_failure(streak, run.at)
                if withheld_for(failures, needed):
                    keys.add(failure_key(run.id))
            else:
                streak = after_success(streak, run.at, failure_times)
                failure_times = [moment for moment in failure_times if moment > run.at]
    return keys
