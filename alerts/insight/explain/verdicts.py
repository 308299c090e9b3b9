"""Why a rule, saved or not, does or does not match a run, an event or an alert."""

from collections.abc import Iterable

from alerts.detection.rules.event_findings import happening_of
from alerts.facts.catalog.subjects import subjects_of
from alerts.facts.events.models import Event
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert
from alerts.routing.rules import happenings
from alerts.routing.rules.matching import Matcher, Verdict
from alerts.routing.rules.models import Rule


def verdicts(fact: Run | Event | Alert, rules: Iterable[Rule]) -> list[Verdict]:
    """As the asset stands now. `Match` keeps what was decided at the time."""
    if isinstance(fact, Run):
        happening = happenings.of_run(fact.status, fact.will_retry)
    elif isinstance(fact, Event):
        happening = happening_of(fact)
    else:
        happening = happenings.of_alert(fact.kind, fact.details)
    subject = subjects_of([fact.asset_id])[fact.asset_id]
    return [Matcher(rule).verdict(subject, happening) for rule in rules]
