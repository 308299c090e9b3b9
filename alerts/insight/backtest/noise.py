"""What noise control makes of a history."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from alerts.detection.workflows.noise import Noise, Streak, after_failure, after_success
from alerts.facts.workflows.models import ALERTING, Run, failure_key
from alerts.insight.backtest.excerpt import Excerpt
from alerts.insight.backtest.history import History


class Withheld(NamedTuple):
    summary_at: datetime | None  # none if it is never sent
    news_at: datetime  # when the last failure that was let through was raised


def withheld(history: History, excerpt: Excerpt, settings: Mapping[int, Noise]) -> dict[str, Withheld]:
    """By an alert's key."""
    summarised = [pk for pk, noise in settings.items() if noise.summarise_every and pk in excerpt.results]
    failed = Run.objects.filter(asset__among=summarised, status__in=ALERTING, at__gte=history.start)
    errors = dict(failed.values_list("id", "error")) if summarised else {}
    verdicts = {}
    for asset_id, noise in settings.items():
        streak, failure_times, news_at = Streak(), list[datetime](), history.start
        for now, at, pk, status in excerpt.results.get(asset_id, ()):
            if status in ALERTING:
                failure_times += [] if streak.is_over_by(at) else [at]
                streak, verdict = after_failure(streak, noise, at, status, errors.get(pk, ""), now)
                if verdict.withheld:
                    verdicts[failure_key(pk)] = Withheld(verdict.until, news_at)
                else:
                    news_at = now
            else:
                streak = after_success(streak, at, failure_times)
                failure_times = [moment for moment in failure_times if moment > at]
    return verdicts
