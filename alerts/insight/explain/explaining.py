"""From a question to its answers: one for each alert, or one for a fact that raised none."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from alerts.accounts.people.directory import Directory
from alerts.accounts.roles import Permission
from alerts.common.alert_window import is_history
from alerts.detection.builds.findings import TRAITS
from alerts.detection.events.drift import drift_key
from alerts.detection.rules.event_findings import key_of, trigger_input_of
from alerts.facts.backlog.models import Backlog
from alerts.facts.catalog.severity import failure_severity
from alerts.facts.events.models import Event, EventType
from alerts.facts.workflows.models import ALERTING, Run, Step, failure_key
from alerts.incidents.alerts.models import BUILD_KINDS, MONITOR_KINDS, WORKFLOW_KINDS, Alert, Kind
from alerts.incidents.causes.models import Link as CauseLink
from alerts.insight.explain.chain import Answer, Conclusion, ExplainedStep, Explanation, Whom, clock, sentence
from alerts.insight.explain.delivery import DeliveryRecord
from alerts.insight.explain.escalation import by_escalation
from alerts.insight.explain.incident import CONCLUSIONS, by_another_alert
from alerts.insight.explain.obstacles import by_obstacle
from alerts.insight.explain.question import MAX_RESULTS, NotReportedError, Question
from alerts.insight.explain.routing import Routing, rules_that_passed_over
from alerts.insight.explain.skipped import runs_not_asked_for
from alerts.insight.explain.verdicts import trigger_input_in
from alerts.insight.faults import Fix
from alerts.insight.monitors import standings_of
from alerts.insight.timeline import Prospect, how_covered, prospect_of
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Case
from alerts.routing.rules.trigger_inputs import of_alert


def explain(
    question: Question, can: Callable[[Permission], bool], own_address: str = ""
) -> tuple[Whom, list[Explanation]]:
    """As much as the reader may see. Raises `PermissionDenied` and `UnknownChannelError`."""
    whom = question.whom(can, own_address)
    try:
        facts = question.facts()
    except NotReportedError as missing:
        answer = Answer(Conclusion.NOT_REPORTED, str(missing))
        return whom, [Explanation("Not found", answer, runs_not_asked_for(question))]
    first, *others = (one for fact in facts for one in _explain_fact(fact, whom))
    first = replace(first, chain=[*first.chain, *runs_not_asked_for(question)])
    return whom, [one.seen_by(can) for one in (first, *others)]


def _explain_fact(fact: Alert | Event | Run | Step, whom: Whom) -> list[Explanation]:
    if isinstance(fact, Alert):
        return [explain_alert(fact, whom)]
    if isinstance(fact, Step):
        return [_explain_step(fact, whom)]
    alerts = fact.alerts.all() if isinstance(fact, Run) else _alerts_of(fact)
    of_tables = alerts.filter(kind__in=BUILD_KINDS).order_by("id")[:MAX_RESULTS]
    own = alerts.exclude(kind__in=BUILD_KINDS).order_by("-id")
    found = [explain_alert(alert, whom) for alert in [*own, *of_tables]]
    # A run's other alerts, such as that of its start, say nothing about its failure.
    failed = isinstance(fact, Run) and fact.status in ALERTING
    if not found or (failed and not alerts.filter(key=failure_key(fact.pk)).exists()):
        found.insert(0, _without_alert(fact, whom))
    return found


def _alerts_of(event: Event) -> QuerySet[Alert]:
    monitored = Alert.objects.filter(asset=event.asset_id, kind__in=MONITOR_KINDS, details__event_id=event.pk)
    return Alert.objects.filter(
        key__in=[key_of(event.pk), drift_key(event.pk), *monitored.values_list("key", flat=True)]
    )


def _explain_step(step: Step, whom: Whom) -> Explanation:
    run, asset_id = step.run, step.asset_id or 0
    if alert := run.alerts.filter(asset=asset_id, kind__in=BUILD_KINDS).first():
        return explain_alert(alert, whom)
    title = f"{step.asset} in {_name(run)}"
    if not run.alerts.filter(key=failure_key(run.pk)).exists():
        return replace(_without_alert(run, whom), title=title)
    if step.status in ALERTING:
        answer = Answer(
            Conclusion.NO_ALERT, "The table was retired, or the step only repeats one of its tests."
        )
    else:
        answer = Answer(
            Conclusion.NO_ALERT, "A skipped table alerts only if a rule asks for it, and none did."
        )
        _, at_most = TRAITS[kind := Kind.BUILD_SKIPPED]
        severity = failure_severity((step.asset and step.asset.severity) or run.asset.severity, at_most)
        case = Case.supposed(asset_id, kind, severity, of_alert(kind, {"source": run.asset.source}))
        if stopped := by_obstacle(case, whom, run.reported_at, Directory()):
            answer = stopped._replace(outcome=answer.outcome, because=f"{stopped.because} {answer.because}")
    return Explanation(title, answer, [_reported(run, run.reported_at)])


def explain_alert(alert: Alert, whom: Whom) -> Explanation:
    now, configuration = timezone.now(), Configuration()
    routing = Routing(alert, whom, configuration)
    delivery = DeliveryRecord(alert, whom, routing, configuration)
    prospect = prospect_of(alert, now)
    answer, ahead = delivery.answer(prospect, now), []
    is_settled = answer and answer.outcome not in (Conclusion.FAILED, *CONCLUSIONS.values())
    if not is_settled and any(whom.is_at(*place) for place in prospect.upcoming):
        ahead = [ExplainedStep(None, "Next", _next_check(prospect), "warn")]
        if not answer or answer.outcome != Conclusion.FAILED:
            answer = Answer(Conclusion.AWAITS_CHECK, ahead[0].text)
    if answer and answer.outcome in (Conclusion.FAILED, Conclusion.CANCELLED):
        step = by_escalation(alert, whom, configuration, now)
        if step and step.outcome == Conclusion.AWAITS_ESCALATION and whom != Whom():
            answer = step._replace(because=f"{answer.because} {step.because}", needs=answer.needs)
    answer = answer or _why_no_notice(alert, whom, routing, delivery, configuration, now)
    past = sorted([*_life(alert), *routing.links, *delivery.links()], key=lambda link: link.at or now)
    return Explanation(alert.title, answer, [*past, *ahead], alert.pk, alert.incident_id)


def _next_check(prospect: Prospect) -> str:
    if prospect.check_at is None:
        return "The failure check is switched off, so it waits for one started by hand."
    if prospect.check_overdue:
        return f"The next check was due at {clock(prospect.check_at)}. Is a worker running?"
    return f"The next check is at {clock(prospect.check_at)}."


def _why_no_notice(
    alert: Alert,
    whom: Whom,
    routing: Routing,
    delivery: DeliveryRecord,
    configuration: Configuration,
    now: datetime,
) -> Answer:
    if alert.withheld_for:
        return Answer(Conclusion.WITHHELD, sentence(alert.withheld_for))
    check_at = alert.checked_at or now
    if any(whom.is_at(*place) for place in routing.offered):
        if alert.acknowledged_at and alert.acknowledged_at <= check_at:
            when = clock(alert.acknowledged_at)
            return Answer(Conclusion.ACKNOWLEDGED, f"By {alert.acknowledged_by} at {when}, before the check.")
        if alert.is_history(check_at):
            return Answer(
                Conclusion.TOO_OLD, f"It happened at {clock(alert.occurred_at)}, and no check came in time."
            )
    escalating = by_escalation(alert, whom, configuration, now)
    if not escalating or escalating.outcome != Conclusion.AWAITS_ESCALATION:
        escalating = by_another_alert(alert, whom) or escalating
    if escalating:
        return escalating
    case = Case.of(alert)._replace(on_call_at=alert.raised_at)
    if stopped := by_obstacle(case, whom, check_at, configuration.directory):
        return stopped
    because = list(map(sentence, routing.because))
    if not because and delivery.everyones:
        others = routing.in_words((notice.channel_id, notice.address) for notice in delivery.everyones)
        because = [f"It was queued for {others}; {whom.label} was not among the recipients."]
    anyone_else = delivery.everyones or any(not whom.is_at(*place) for place in routing.offered)
    outcome = Conclusion.NOT_A_RECIPIENT if anyone_else else Conclusion.NO_RECIPIENTS
    fix = Fix("Open the rules", reverse("rules:list"))
    if alert.kind in WORKFLOW_KINDS:
        fix = Fix("Edit its alerts", alert.asset.get_absolute_url())
    return Answer(outcome, " ".join(because) or "No rule matched it.", Permission.VIEW_NOTIFICATIONS, (fix,))


def _life(alert: Alert) -> Iterator[ExplainedStep]:
    if alert.run:
        yield _reported(alert.run, min(alert.run.reported_at, alert.raised_at))
    name = f"Alert {alert.pk}" + (f" of incident {alert.incident_id}" if alert.incident_id else "")
    yield ExplainedStep(
        alert.raised_at, "Raised", sentence(f"{name}, {alert.severity}: {alert.title}"), "info"
    )
    if alert.late_at:
        text = f"It happened at {clock(alert.occurred_at)}, when Tocsin could not know of it or send it."
        yield ExplainedStep(alert.late_at, "Late", text, "warn")
    if grouped := CauseLink.objects.filter(alert=alert).select_related("cause").first():
        text = f"It is now grouped under alert {grouped.cause_id}: {sentence(grouped.cause.title)}"
        yield ExplainedStep(alert.raised_at, "Likely cause", text)
    if alert.checked_at:
        yield ExplainedStep(alert.checked_at, "Check", "The failure check looked at it.")
    if alert.acknowledged_at:
        note = f" {sentence(alert.note)}" if alert.note else ""
        yield ExplainedStep(
            alert.acknowledged_at, "Acknowledged", f"By {alert.acknowledged_by}.{note}", "warn"
        )
    if alert.covered_at and alert.covered_at != alert.acknowledged_at:
        yield ExplainedStep(alert.covered_at, "Covered", how_covered(alert), "warn")
    if alert.resolved_at and alert.resolved_at > alert.raised_at:
        yield ExplainedStep(alert.resolved_at, "Resolved", "The problem ended.", "good")


def _name(fact: Run | Event) -> str:
    return f"{fact} of {fact.asset}" + (f", attempt {n}" if (n := getattr(fact, "attempt", 1)) > 1 else "")


def _reported(fact: Run | Event, at: datetime) -> ExplainedStep:
    status = f": {fact.get_status_display().lower()}" if fact.status else ""
    return ExplainedStep(at, "Reported", f"{_name(fact)}{status}.")


def _without_alert(fact: Run | Event, whom: Whom) -> Explanation:
    chain = [_reported(fact, fact.reported_at)]
    backlog = Backlog.objects.filter(kind="run" if isinstance(fact, Run) else "event")
    if any(fact.pk in report.unjudged for report in backlog.iterator(chunk_size=50)):
        answer = Answer(
            Conclusion.NOT_JUDGED, "If this lasts more than a few seconds, see that a worker is running."
        )
    elif isinstance(fact, Run) and fact.status in ALERTING and fact.will_retry:
        text = "It will be retried, and only the last attempt's failure alerts."
        if fact.retry_due_at:
            text += f" So does this one, if no retry is reported by {clock(fact.retry_due_at)}."
        answer = Answer(Conclusion.WILL_RETRY, text)
    elif is_history(fact.at, fact.reported_at, fact.late_at):
        when = f"It happened at {clock(fact.at)} and was reported at {clock(fact.reported_at)}"
        answer = Answer(Conclusion.TOO_OLD, f"{when}, so it was stored as history.")
    else:
        answer = Answer(Conclusion.NO_ALERT, _why_no_alert(fact))
        chain += rules_that_passed_over(fact)
        # Of a kind that only rules route, since only a rule could have raised it.
        case = Case.supposed(fact.asset_id, Kind.RUN_STATUS, trigger_input=trigger_input_in(fact))
        if stopped := by_obstacle(case, whom, fact.reported_at, Directory()):
            because = f"{stopped.because} {answer.because}"
            answer = stopped._replace(outcome=Conclusion.NO_ALERT, because=because)
    return Explanation(_name(fact), answer, chain)


def _why_no_alert(fact: Run | Event) -> str:
    if isinstance(fact, Run):
        if fact.status in ALERTING:
            return "The run was imported or corrected as history, which alerts nobody."
        status = fact.get_status_display().lower()
        return f"A run that is {status} alerts only if a rule asks for it, and none did."
    if fact.type in (EventType.TABLE_METRICS, EventType.TABLE_BUILD):
        monitors = " ".join(
            f"{one.label} is {one.status}: {one.sentence}" for one in standings_of(fact.asset_id)
        )
        unasked = " No rule asks for metric updates." * (fact.type == EventType.TABLE_METRICS)
        return f"The table's monitors found nothing new in it.{unasked} {monitors}".strip()
    if void := trigger_input_of(fact).void:
        return sentence(void)
    if fact.type == EventType.SCHEMA:
        return "Another tool had already reported the same change."
    return "Such an event alerts only if a rule asks for it, and none did."
