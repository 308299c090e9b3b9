"""Alerts go to the destinations of the rules that match them."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from django.utils import timezone

from alerts.facts.catalog.subjects import subjects_of
from alerts.incidents.alerts.models import Alert, AlertRow
from alerts.routing.rules import trigger_inputs
from alerts.routing.rules.decisions import Case, Decision, decide, routes_of
from alerts.routing.rules.models import Match
from alerts.routing.rules.rule_set import current_rules
from deliveries import log
from deliveries.codes import ReasonCode
from deliveries.db.sql import insert_rows
from deliveries.models import LogEntry
from deliveries.queueing import Route

_IF_CHANGED = (
    "(rule_id, alert_id) DO UPDATE SET reason = excluded.reason, reached = excluded.reached, "
    f"gaps = excluded.gaps WHERE {Match._meta.db_table}.reached <> excluded.reached "
    f"OR {Match._meta.db_table}.gaps <> excluded.gaps"
)


def rule_routes(alerts: Sequence[AlertRow], record: bool = False) -> Iterable[Route]:
    rule_set = current_rules()
    if not rule_set:
        return ()
    now = timezone.now()
    decisions = decide(rule_set, cases_of(alerts))
    if record:
        _record(decisions, now)
    return routes_of(decisions, now)


def cases_of(alerts: Sequence[AlertRow]) -> list[Case]:
    subjects = subjects_of({alert.asset_id for alert in alerts})
    stored = {}
    if detailed := [alert.id for alert in alerts if trigger_inputs.needs_details(alert.kind)]:
        rows = Alert.objects.filter(id__among=detailed).values_list("id", "details", "raised_at")
        stored = {pk: (details, raised_at) for pk, details, raised_at in rows}
    return [
        Case(alert, subjects[alert.asset_id], trigger_inputs.of_alert(alert.kind, details), raised_at)
        for alert in alerts
        if alert.asset_id in subjects
        for details, raised_at in [stored.get(alert.id, ({}, alert.occurred_at))]
    ]


def _record(decisions: Sequence[Decision], now: datetime) -> None:
    """Keep each match, and log the destinations that came to nobody. A check repeats neither."""
    rows = [
        (d.rule.pk, d.case.alert.id, d.reason, [(r.channel.pk, r.address) for r in d.recipients], d.gaps)
        for d in decisions
    ]
    names = ["rule", "alert", "reason", "reached", "gaps"]
    news = set(insert_rows(Match, names, rows, on_conflict=_IF_CHANGED, returning=names[:2]))
    unheard: dict[tuple[int, str], list[log.About]] = {}
    for case, rule, _, _, gaps in decisions:
        for gap in gaps if (rule.pk, case.alert.id) in news else ():
            about = log.About(case.alert.id, case.alert.asset_id)
            reason = f'A destination of the rule "{rule.name}" came to nobody. {gap}'
            unheard.setdefault((rule.pk, reason), []).append(about)
    lines = [
        log.Line(LogEntry.Status.SKIPPED, ReasonCode.REACHED_NOBODY, reason, about, rule_id=rule_id)
        for (rule_id, reason), about in unheard.items()
    ]
    log.write(lines, now)
