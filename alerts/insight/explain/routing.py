"""What the rules and the workflow's own alert made of something, by the configuration of that time."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from alerts.accounts.roles import Permission
from alerts.facts.catalog.subjects import Subject, subjects_of
from alerts.facts.events.models import Event
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import WORKFLOW_KINDS, Alert
from alerts.insight.explain.chain import ExplainedStep, Whom, clock, sentence
from alerts.insight.explain.verdicts import verdicts
from alerts.insight.explain.versions import ChoiceHistory, rules_at
from alerts.insight.timeline import destination_name
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.last_resorts import FALLBACK_KINDS
from alerts.routing.rules import wording
from alerts.routing.rules.models import Match, Rule
from alerts.routing.workflows.subscriptions import ON_CALL, Choice

Place = tuple[int, str]  # a channel's id and an address
MAX_RULES = 50
_CHANGEABLE = ("owner", "domain", "tag")  # tools change these, and no history of them is kept


def _link(at: datetime, stage: str, text: str, tone: str = "plain", by_today: bool = False) -> ExplainedStep:
    return ExplainedStep(at, stage, sentence(text), tone, Permission.VIEW_NOTIFICATIONS, by_today)


class Routing:
    """An alert is routed when it is raised, and again at the first check after that."""

    def __init__(self, alert: Alert, whom: Whom, configuration: Configuration) -> None:
        self._alert, self._whom, self._configuration = alert, whom, configuration
        self._subject = subjects_of([alert.asset_id], configuration.directory)[alert.asset_id]
        self._names = {one.pk: one.name for one in (*configuration.channels.values(), configuration.mail)}
        self._moments = [alert.raised_at, *filter(None, [alert.checked_at])]
        self.offered: set[Place] = set()  # everyone who was named for it at one of those moments
        self.because: list[str] = []  # what came closest to telling `whom`
        self.links = [*self._own_alert(), *self._rules(), *self._fallback()]

    def in_words(self, places: Iterable[Place]) -> str:
        names = sorted(
            destination_name(self._names.get(pk, "a deleted channel"), address) for pk, address in set(places)
        )
        return wording.listed(names, "and")

    def _includes(self, places: Iterable[Place]) -> bool:
        return any(self._whom.is_at(*place) for place in places)

    def _own_alert(self) -> Iterator[ExplainedStep]:
        if self._alert.kind not in WORKFLOW_KINDS:
            return
        history, stage = ChoiceHistory.of(self._alert.asset_id), "Workflow alert"
        first, last = (self._places(history.at(moment)) for moment in (self._moments[0], self._moments[-1]))
        self.offered |= first | last
        text = self._picked(first)
        yield _link(self._moments[0], stage, text, "good" if self._includes(first) else "plain")
        if last != first:
            text = f"It had changed by the check. {self._picked(last)}"
            yield _link(self._moments[-1], stage, text, "good" if self._includes(last) else "plain")
        self.because.append(text)
        if not self._includes(last) and self._includes(self._places(history.today)):
            later = (at for at, choice in history.versions if self._includes(self._places(choice)))
            if added := next((at for at in later if at > self._moments[-1]), None):
                text = f"It has gone to {self._whom.label} only since {clock(added)}"
                self.because.append(text)
                yield _link(added, stage, text)

    def _places(self, choice: Choice) -> set[Place]:
        """With whoever was on call when it was raised."""
        places = {(pk, address) for pk, who in choice.items() if pk != ON_CALL for address in who or [""]}
        rota, at = self._configuration.rota, self._alert.raised_at
        for rotation in filter(None, map(rota.called, choice.get(ON_CALL, ()))):
            places |= {
                (self._configuration.mail.pk, to) for to in rota.answerers(rotation.pk, at, False).people
            }
        return places

    def _picked(self, places: set[Place]) -> str:
        if not places:
            return f"No channel was picked for {self._alert.asset}"
        return f"{self._alert.asset} was set to alert {self._reach(places)}"

    def _reach(self, places: set[Place]) -> str:
        left_out = "" if self._includes(places) else f"; {self._whom.label} was not among the recipients"
        return self.in_words(places) + left_out

    def _rules(self) -> Iterator[ExplainedStep]:
        alert, subject = self._alert, self._subject
        matches = {match.rule_id: match for match in Match.objects.filter(alert=alert)}
        first = rules_at(self._moments[0])
        last = rules_at(self._moments[-1]) if alert.checked_at else first
        rules = first | last
        judged = dict(zip(rules, verdicts(alert, rules.values(), subject), strict=True))
        kept = Rule.objects.only("name").in_bulk(rules.keys() | matches.keys())
        for pk, match in matches.items():
            reached = {(channel_id, address) for channel_id, address in match.reached}
            self.offered |= reached
            name, included = (rules.get(pk) or kept[pk]).name, self._includes(reached)
            reach = f"It named {self._reach(reached)}" if reached else "It came to nobody"
            self.because.append(f'The rule "{name}" matched. {reach}')
            at = match.decided_at or self._moments[0 if pk in first else -1]
            if pk in first and at > alert.raised_at:
                yield from _unmatched(alert, {pk: first[pk]}, alert.raised_at, subject)
            yield _link(
                at,
                "Rule",
                f'"{name}" matched: {sentence(match.reason)} {reach}',
                "good" if included else "plain",
            )
            yield from (_link(at, "Passed over", f'"{name}": {gap}', "warn") for gap in match.gaps)
            if alert.checked_at and at < alert.checked_at and pk in judged and not judged[pk].matched:
                if pk in first and not verdicts(alert, [first[pk]], subject)[0].matched:
                    continue  # the asset has changed since, and not the rule
                text = f'By the check, "{name}" no longer matched: {judged[pk].reason}'
                self.because.append(text)
                yield _link(alert.checked_at, "Rule", text, by_today=_reads_the_asset(rules[pk]))
        others = {pk: rule for pk, rule in rules.items() if pk not in matches}
        added = {pk: others.pop(pk) for pk in others.keys() - first.keys()}
        yield from _unmatched(alert, others, self._moments[0], subject)
        yield from _unmatched(alert, added, self._moments[-1], subject)

    def _fallback(self) -> Iterator[ExplainedStep]:
        """Says who the fallback is. If it was told, the reason is on its notice."""
        alert = self._alert
        if alert.kind not in FALLBACK_KINDS:
            return
        places = {(channel.pk, address) for channel, address in self._configuration.fallback}
        if not self._includes(places):
            return
        text = f"Today the fallback is {self.in_words(places)}, which hears only if no destination works"
        if self.offered:
            self.because.append(text)
        elif alert.acknowledged_at and not (alert.checked_at and alert.checked_at < alert.acknowledged_at):
            self.offered |= places
        yield _link(alert.raised_at, "Fallback", text)


def rules_that_passed_over(fact: Run | Event) -> list[ExplainedStep]:
    """For something that raised no alert, so that no rule can have matched it."""
    links = list(_unmatched(fact, rules_at(fact.reported_at), fact.reported_at))
    return links or [_link(fact.reported_at, "Rule", "There was no rule then")]


def _unmatched(
    fact: Run | Event | Alert, rules: Mapping[int, Rule], at: datetime, subject: Subject | None = None
) -> Iterator[ExplainedStep]:
    """The rules of which no match is on record. Those that watch another kind of asset come last."""
    ordered = sorted(rules.values(), key=lambda rule: (fact.asset.type not in rule.sources, rule.name))
    shown = ordered[:MAX_RULES]
    kept = set(Rule.objects.filter(id__among=rules).values_list("id", flat=True))
    for rule, verdict in zip(shown, verdicts(fact, shown, subject), strict=True):
        matched, reason = verdict.matched, verdict.reason
        by_today = _reads_the_asset(rule)
        if not matched:
            text = f"did not match: {reason}"
        elif not rule.destinations:
            text = "had no destination"
        elif rule.pk not in kept:  # its matches went with it
            text = f"has been deleted since. Its terms fitted: {reason}"
        elif by_today:
            text = "did not match then. It would now, so the asset's owners, domain or tags have changed"
        else:
            text = "fits it, but no match was recorded: it came too late, or was not asked in time"
        yield _link(at, "Rule", f'"{rule.name}" {text}', by_today=by_today)
    if len(rules) > MAX_RULES:
        yield _link(at, "Rule", f"{len(rules) - MAX_RULES:,} more rules did not match")


def _reads_the_asset(rule: Rule) -> bool:
    return any(key in part for part in rule.filters for key in _CHANGEABLE)
