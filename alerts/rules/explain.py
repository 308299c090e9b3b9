"""Why a rule, saved or not, does or does not match a run, an event or an alert."""

from collections.abc import Iterable

from alerts.events.models import Event
from alerts.inbox.models import Alert
from alerts.rules import happenings
from alerts.rules.event_findings import happening_of
from alerts.rules.matching import Matcher, Verdict
from alerts.rules.models import Rule
from alerts.rules.subjects import subjects_of
from alerts.workflows.models import Run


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
