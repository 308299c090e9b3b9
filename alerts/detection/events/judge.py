"""What new events mean: drift is an alert, so is what a rule asks for, and a pass ends earlier failures."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Exists, OuterRef

from alerts.detection.events.drift import find_drift
from alerts.detection.rules.event_findings import KEY_PREFIX, PROBLEM, findings_of, wanted_event_findings
from alerts.facts.events.models import CheckStatus, Event
from alerts.incidents.alerts.models import Alert
from alerts.incidents.causes.unalerted import explaining_tests
from alerts.routing.raising import raise_alerts, resolve

UNASKED = "No rule asks for it. It is recorded because it explains another alert"


def judge_events(event_ids: Collection[int], now: datetime) -> None:
    raise_alerts(find_drift(event_ids) + wanted_event_findings(event_ids), now)
    # Any result is reason to look, because a pass may be reported before the failure that it follows.
    checked = Event.objects.filter(id__among=event_ids).values("asset")
    passes = Event.objects.filter(status=CheckStatus.SUCCESS)
    passed = passes.filter(asset=OuterRef("asset"), at__gt=OuterRef("occurred_at"))
    resolve(Alert.objects.filter(Exists(passed), asset__in=checked, problem=PROBLEM), now, passes)


def record_causes(event_ids: Collection[int], now: datetime) -> None:
    """A failed test that explains an alert gets one itself, which is sent to nobody."""
    findings = findings_of(explaining_tests(KEY_PREFIX, event_ids, now))
    raise_alerts([finding._replace(withheld_for=UNASKED) for finding in findings], now)
