"""An alert's details as people read them: no ids, nothing nested, round numbers and local times."""

from typing import Any

from alerts.detection.expected import MEASURED_KINDS
from alerts.detection.smart.detectors.wording import duration, number
from alerts.incidents.alerts.models import Alert
from channels.wording import label, moment_in
from deliveries.admin.times import local_time

# The sentence and the chart say the rest.
_OF_MEASURED = {
    "since": "Since",
    "loaded_at": "Loaded",
    "due_at": "Due by",
    "source": "Reported by",
    "workflow": "Workflow",
    "run_id": "Run",
}
_PER_SECOND = {"seconds": 1, "ms": 1000}


def readable_details(alert: Alert) -> list[tuple[str, str]]:
    details = alert.details
    if alert.kind in MEASURED_KINDS:
        named = [
            (key, name) for key, name in _OF_MEASURED.items() if details.get(key) not in (None, "", "default")
        ]
        return [_fact(key, name, details[key]) for key, name in named]
    return [
        _fact(key, label(key), value)
        for key, value in sorted(details.items())
        if isinstance(value, str | int | float) and value != "" and not key.endswith("_id")
    ]


def _fact(key: str, name: str, value: Any) -> tuple[str, str]:
    if isinstance(value, bool):
        return name, "Yes" if value else "No"
    if isinstance(value, str):
        return name, local_time(moment) if (moment := moment_in(value)) else value
    stem, _, unit = key.rpartition("_")
    if stem and unit in _PER_SECOND:
        return label(stem), duration(value / _PER_SECOND[unit])
    return name, number(value) if isinstance(value, float) else str(value)
