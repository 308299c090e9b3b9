from collections.abc import Iterator
from datetime import datetime

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily

from alerts.system.retention.message_counts import attempts_by_status
from deliveries.models import LogEntry

_COUNTERS = {
    LogEntry.Status.SENT: ("tocsin_messages_sent", "Messages that a receiver accepted."),
    LogEntry.Status.FAILED: ("tocsin_messages_failed", "Messages that were refused for good, or given up."),
    LogEntry.Status.RETRYING: ("tocsin_messages_retried", "Attempts that failed and were to be repeated."),
}


def message_counters(now: datetime) -> Iterator[Metric]:
    totals = attempts_by_status()
    for status, (name, meaning) in _COUNTERS.items():
        yield CounterMetricFamily(name, meaning, value=totals[status])
