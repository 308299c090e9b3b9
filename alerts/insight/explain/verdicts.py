"""Why a rule, saved or not, does or does not match a run, an event or an alert."""

from collections.abc import Iterable

from alerts.detection.rules.event_findings import trigger_input_of
from alerts.detection.workflows.judge import VERDICTS
from alerts.facts.catalog.severity import failure_severity
from alerts.facts.catalog.subjects import Subject, subjects_of
from alerts.facts.events.models import Event
from alerts.facts.workflows.models import ALERTING, Run
from alerts.incidents.alerts.models import Alert
from alerts.routing.rules import trigger_inputs
from alerts.routing.rules.matching import Matcher, RuleVerdict
from alerts.routing.rules.models import Rule
from channels.message import Severity


def verdicts(
    fact: Run | Event | Alert, rules: Iterable[Rule], subject: Subject | None = None
) -> list[RuleVerdict]:
    """As the asset stands now. `Match` keeps what was decided at the time."""
    subject, trigger_input = subject or subjects_of([fact.asset_id])[fact.asset_id], trigger_input_in(fact)
    return [Matcher(rule).verdict(subject, trigger_input) for rule in rules]


def trigger_input_in(fact: Run | Event | Alert) -> trigger_inputs.TriggerInput:
    if isinstance(fact, Run):
        severity = (
            failure_severity(fact.asset.severity, VERDICTS[fact.status][0])
            if fact.status in ALERTING
            else Severity.INFO
        )
        return trigger_inputs.of_run(fact.status, fact.will_retry)._replace(severity=severity)
    if isinstance(fact, Event):
        return trigger_input_of(fact)
    return trigger_inputs.of_alert(fact.kind, fact.details)._replace(severity=fact.severity)
