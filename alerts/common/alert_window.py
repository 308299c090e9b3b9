"""For how long something is news."""

from datetime import datetime, timedelta

# How long something is news: from when it happened, or from its `late_at` if Tocsin could not know of it
# or could not send it until then. See `alerts.facts.uptime.lateness`.
ALERT_WINDOW = timedelta(hours=24)
LATE_AFTER = timedelta(hours=1)  # a shorter outage makes nothing late


def is_history(at: datetime, now: datetime, late_at: datetime | None) -> bool:
    """Whether it is too old to be news. Such a fact raises nothing, and no check sends such an alert."""
    return now - (late_at or at) > ALERT_WINDOW
