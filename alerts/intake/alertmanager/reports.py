"""The body of Alertmanager's webhook, and Grafana's. A refusal is never retried, so little is required."""

import hashlib
import re
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Literal, TypeVar

from django.utils import timezone
from ninja.errors import HttpError
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter

from alerts.common.budget import COUNTED, HALF_COUNTED, MAX_ITEMS
from alerts.common.fields import ErrorText, Link, LongName, Name, OptionalTime, Time, parse_json
from alerts.intake.alertmanager.store import ConditionReport
from channels.masking import mask_within
from channels.message import Severity
from channels.text import cut, one_line

_SEVERITIES = {
    **dict.fromkeys(("critical", "crit", "page", "error", "fatal", "emergency", "high"), Severity.CRITICAL),
    **dict.fromkeys(("info", "informational", "notice", "none", "low"), Severity.INFO),
}
# Grafana calls every rule whose query fails DatasourceError or DatasourceNoData, and adds `rulename`.
_PLACES = ("rulename", "instance", "pod", "service", "job", "namespace")
_RECEIVER = re.compile(rb'"receiver"\s*:\s*("(?:[^"\\]|\\.)*")')
_START = 10_000  # bytes of a body, in which Alertmanager has named the receiver

MAX_LABELS = 500
_VALUES_SHOWN = 20


class OversizedAlertError(HttpError):
    """One alert is over a limit, whatever the size of its group."""


def _at_most(limit: int, what: str, refusal: type[HttpError] = HttpError) -> BeforeValidator:
    def check(entries: Any) -> Any:
        if isinstance(entries, list | dict) and len(entries) > limit:
            raise refusal(413, f"{len(entries):,} {what} is over the limit of {limit:,}")
        return entries

    return BeforeValidator(check)


Text = TypeVar("Text")
Pairs = Annotated[
    dict[LongName, Text],
    Field(fail_fast=True),
    HALF_COUNTED,
    _at_most(MAX_LABELS, "labels or annotations on one alert", OversizedAlertError),
    BeforeValidator(lambda pairs: pairs or {}),
]


def _unless_zero(moment: Any) -> Any:
    """Go writes a missing time as the year 1. `OptionalTime` knows that only in UTC."""
    return None if isinstance(moment, str) and moment.startswith("0001-") else moment


def _numbers(values: Any) -> dict[str, Any]:
    pairs = values.items() if isinstance(values, dict) else ()
    return {name: value for name, value in islice(pairs, _VALUES_SHOWN) if type(value) in (int, float)}


class AlertmanagerAlert(BaseModel):
    status: Literal["firing", "resolved"]  # the group's own status is "firing" while any alert fires
    labels: Pairs[LongName]  # they identify the alert, so they are masked only after that
    annotations: Pairs[ErrorText] = {}
    starts_at: Time = Field(alias="startsAt")
    ends_at: Annotated[OptionalTime, BeforeValidator(_unless_zero)] = Field(None, alias="endsAt")
    generator_url: Link = Field("", alias="generatorURL")
    # Only Grafana sends these. Its `values` are by query or expression; old versions have only the text.
    values: Annotated[dict[ErrorText, int | float], BeforeValidator(_numbers)] = {}
    value_text: ErrorText = Field("", alias="valueString")
    panel_url: Link = Field("", alias="panelURL")
    dashboard_url: Link = Field("", alias="dashboardURL")

    def report(self, now: datetime) -> ConditionReport:
        labels, notes = mask_within(self.labels), self.annotations
        name = labels.get("alertname") or "Alert"
        place = next((labels[label] for label in _PLACES if labels.get(label)), "")
        words = [notes.get("summary"), notes.get("description") or notes.get("message"), notes.get("Error")]
        values = ", ".join(f"{query}={value}" for query, value in self.values.items()) or self.value_text
        summary = [
            "\n".join(filter(None, words)) or ", ".join(map("=".join, sorted(labels.items()))),
            values and f"Value: {cut(one_line(values), 500)}",
        ]
        url = self.panel_url or self.dashboard_url or self.generator_url
        return ConditionReport(
            # Made here, since older versions of Alertmanager send no fingerprint.
            fingerprint=hashlib.sha256(repr(sorted(self.labels.items())).encode()).hexdigest()[:32],
            started_at=self.starts_at,
            ended_at=(self.ends_at or now) if self.status == "resolved" else None,
            severity=_SEVERITIES.get(labels.get("severity", "").lower(), Severity.WARNING),
            title=cut(one_line(f"{name} on {place}" if place else name), 300),
            summary="\n".join(filter(None, summary)),
            details={"labels": labels, "annotations": notes, "url": url},
        )


class Notification(BaseModel):
    receiver: Annotated[Name, BeforeValidator(lambda name: name or "alertmanager")] = "alertmanager"
    alerts: Annotated[list[AlertmanagerAlert], Field(fail_fast=True), COUNTED, _at_most(MAX_ITEMS, "alerts")]

    @property
    def service(self) -> str:
        return self.receiver.replace("\\", "")  # some versions escape it for use in a regular expression

    def reports(self) -> list[ConditionReport]:
        now = timezone.now()
        return [alert.report(now) for alert in self.alerts]


def service_named_in(body: bytes) -> str:
    """For a body that is too large to read."""
    found = _RECEIVER.search(body[:_START])
    try:
        return Notification(receiver=parse_json(found[1]) if found else "", alerts=[]).service
    except ValueError:
        return Notification(alerts=[]).service


NOTIFICATIONS = TypeAdapter(list[Notification])
