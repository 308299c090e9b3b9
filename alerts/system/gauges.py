from collections.abc import Iterator
from datetime import datetime

from prometheus_client import Metric

from alerts.common.gauges import gauges
from alerts.system.models import ProcessRole
from alerts.system.problems import PROBLEMS
from alerts.system.status import read_status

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
    present = {problem.name for problem in status.problems}
    yield from gauges("tocsin", _MEANINGS, [], [([], values)])
    yield from gauges(
        "tocsin",
        {"processes": "Processes heard in the last minute."},
        ["role"],
        [([role.value], {"processes": status.running(role)}) for role in ProcessRole],
    )
    yield from gauges(
        "tocsin",
        {"problem": "1 while the System page shows this problem."},
        ["problem"],
        [([problem.name], {"problem": int(problem.name in present)}) for problem in PROBLEMS],
    )
    yield from gauges(
        "tocsin",
        {"channel_failing_seconds": "How long a channel has been failing."},
        ["channel"],
        [
            ([health.channel.name], {"channel_failing_seconds": status.seconds_since(health.failing_since)})
            for health in status.failing_channels
        ],
    )
