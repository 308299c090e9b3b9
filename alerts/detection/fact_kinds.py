"""Where each kind of fact is stored."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from alerts.detection.smart.models import Batch
from alerts.facts.events.models import Event
from alerts.facts.services.models import Condition
from alerts.facts.workflows.models import Run


class FactKind(NamedTuple):
    model: Any
    assets: Sequence[str]  # the ways to those that it is about
    reported: str  # the fields for when it was reported, and when it happened
    happened: str
    touches: Sequence[str] = ()  # the ways to other assets whose alerts it can raise or end


FACT_KINDS = {
    "run": FactKind(Run, ["asset"], "reported_at", "at", touches=["steps__asset"]),
    "event": FactKind(Event, ["asset", "table"], "reported_at", "at"),
    "condition": FactKind(Condition, ["asset"], "changed_at", "changed_at"),
    "batch": FactKind(Batch, ["entity__asset"], "at", "at"),
}
