"""What new events mean."""

from collections.abc import Collection
from datetime import datetime

from alerts.events.drift import find_drift
from alerts.inbox.raising import raise_alerts


def judge_events(event_ids: Collection[int], now: datetime) -> None:
    raise_alerts(find_drift(event_ids), now)
