"""Tocsin's own health, for Prometheus."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily

from alerts.common.gauges import gauges
from alerts.system.models import ProcessRole
from alerts.system.problems import PROBLEMS
from alerts.system.retention.message_counts import attempts_by_status
from alerts.system.status import read_status
from deliveries.models import LogEntry

_COUNTERS = {
    LogEntry.Status.SENT: ("tocsin_messages_sent", "Messages that a receiver accepted."),
    LogEntry.Status.FAILED: ("tocsin_messages_failed", "Messages that were refused for good, or given up."),
    LogEntry.Status.RETRYING: ("tocsin_messages_retried", "Attempts that failed and were to be repeated."),
}
_MEANINGS = {
    "last_check_timestamp_seconds": "When the last failure check ran.",
    "oldest_due_notice_seconds": "How long the oldest due notice has waited to become a message.",
    "oldest_due_message_seconds": "How long the oldest due message has waited for its next attempt.",
    "unjudged_reports": "Runs, events and samples that are stored and not yet judged.",
    "failing_channels": "Active channels whose last attempt failed.",
    "broker_up": "1 while every process heard in the last minute reaches the broker.",
}


def system_gauges(now: datetime) -> Iterator[Metric]:
    status = read_status(now)
    values = {
        "last_check_timestamp_seconds": status.last_check.timestamp() if status.last_check else None,
        "oldest_due_notice_seconds": status.seconds_since(status.notice_due_since),
        "oldest_due_message_seconds": status.seconds_since(status.message_due_since),
        "unjudged_reports": status.unjudged,
        "failing_channels": len(status.failing_channels),
        "broker_up": int(status.broker_up),
    }
    yield from gauges("tocsin", _MEANINGS, [], [([], values)])

    running = {role.value: status.running(role) for role in ProcessRole}
    yield from _gauge("processes", "Processes heard in the last minute.", "role", running)

    present = {problem.name for problem in status.problems}
    shown = {problem.name: int(problem.name in present) for problem in PROBLEMS}
    yield from _gauge("problem", "1 while the System page shows this problem.", "problem", shown)

    failing = {h.channel.name: status.seconds_since(h.failing_since) for h in status.failing_channels}
    yield from _gauge("channel_failing_seconds", "How long a channel has been failing.", "channel", failing)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Iterator[Metric]:
    return gauges("tocsin", {name: meaning}, [label], (([key], {name: values[key]}) for key in values))


def message_counters(now: datetime) -> Iterator[Metric]:
    totals = attempts_by_status()
    for status, (name, meaning) in _COUNTERS.items():
        yield CounterMetricFamily(name, meaning, value=totals[status])
