"""From the resolver's answer to the outbox's routes, each with its time; and the record of that answer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta

from alerts.incidents.alerts.models import MONITOR_KINDS, TEST_KINDS, AlertRow, Incident
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.crowding import PERIOD
from alerts.routing.resolver.hearing import Case, Hearing, Obstacle, OriginKind, Recipient, RuleMatch
from alerts.routing.resolver.resolve import who_hears
from alerts.routing.resolver.shift_of_alert import with_first_shifts, without_successors
from alerts.routing.rules.models import Match
from channels.message import Severity
from channels.models import Pace
from deliveries import log
from deliveries.codes import ReasonCode
from deliveries.db.sql import insert_rows
from deliveries.models import LogEntry
from deliveries.queueing import Route

ALERTS_AT_ONCE = 10_000  # are routed in one transaction, so that other work can go between
WINDOW = timedelta(minutes=5)
_WINDOWED = "quality:"
_IF_CHANGED = (
    "(rule_id, alert_id) DO UPDATE SET reason = excluded.reason, reached = excluded.reached, "
    f"gaps = excluded.gaps WHERE {Match._meta.db_table}.reached <> excluded.reached "
    f"OR {Match._meta.db_table}.gaps <> excluded.gaps"
)


def routes_for(alerts: Sequence[AlertRow], now: datetime, *, record: bool = False) -> list[Route]:
    """Asked again at the check, so that the settings of that moment count.

    It can `record` which rules matched. Otherwise it changes nothing.
    """
    return routes_of(_hearings(alerts, now, record=record, again=True), now)


def routes_afresh(alerts: Sequence[AlertRow], now: datetime) -> list[Route]:
    """Of alerts that are news again, and so go to whoever is on call now."""
    return routes_of(_hearings(alerts, now, record=True), now)


def routes_at_once(alerts: Sequence[AlertRow], now: datetime) -> list[Route]:
    """Of alerts that have just been raised: the routes that do not wait for the check."""
    hearings, checked = _hearings(alerts, now, record=True), Pace.CHECK.value
    sooner = (h for h in hearings if any(one.rule or one.channel.pace != checked for one in h.recipients))
    return [*(r for r in routes_of(sooner, now) if not r.waits_for_check), *routes_of_followers(hearings)]


def routes_of_followers_for(alerts: Sequence[AlertRow], now: datetime) -> list[Route]:
    """For someone who began to follow after these alerts were raised."""
    return routes_of_followers(who_hears(list(map(Case.of, alerts)), Configuration(sending=True), now))


def routes_of_followers(hearings: Iterable[Hearing]) -> list[Route]:
    """To those who have no other reason to hear. They go at once, and no check takes them up."""
    routes = []
    for hearing in (one for one in hearings if one.followers):
        case, named = hearing.case, {one.address for one in hearing.recipients}
        critical = case.severity == Severity.CRITICAL
        for one in hearing.followers:
            if one.address not in named:
                route = Route(case.id, case.asset_id, critical, one.channel, one.address, one.reason)
                route.followed, route.only_follows = one.origin.name, True
                routes.append(route)
    return routes


def _hearings(
    alerts: Sequence[AlertRow], now: datetime, *, record: bool, again: bool = False
) -> list[Hearing]:
    cases: Sequence[Case] = list(map(Case.of, alerts))
    configuration = Configuration(sending=record)
    if again:
        cases = with_first_shifts(cases, configuration.rota, now)
    hearings = who_hears(cases, configuration, now, is_recorded=record)
    if record:
        _record(hearings, now)
    return without_successors(hearings, configuration.rota) if again else hearings


def routes_of(hearings: Iterable[Hearing], now: datetime) -> list[Route]:
    return [route for hearing in hearings for route in _routes(hearing, now)]


def with_inactive(hearing: Hearing) -> Sequence[Recipient]:
    """The outbox takes an inactive channel too, to log that it got nothing."""
    if not hearing.passed_over:
        return hearing.recipients
    inactive = (one for one in hearing.passed_over if one.code == Obstacle.CHANNEL_INACTIVE)
    return [*hearing.recipients, *(Recipient(p.origin, p.channel, p.address) for p in inactive if p.channel)]


def _routes(hearing: Hearing, now: datetime) -> Iterable[Route]:
    """One route for each place and template, with the longest timeouts of its rules."""
    case, routes = hearing.case, dict[tuple[int, str, str], Route]()
    critical = case.severity == Severity.CRITICAL
    followed = {one.address: one.origin.name for one in hearing.followers}
    for one in with_inactive(hearing):
        if (route := routes.get(key := (one.channel.pk, one.address, one.template))) is None:
            route = routes[key] = Route(
                case.id, case.asset_id, critical, one.channel, one.address, one.reason, one.template
            )
            route.delay, route.followed = one.delay, followed.get(one.address)
            route.crowded = one.crowded or None
            if one.origin.kind == OriginKind.RULE:
                route.rule_id = one.origin.id or None
                # A pager gets an event for each alert, so waiting would gather nothing.
                if not one.channel.is_pager and (window := window_of(case, now)):
                    route.batch, route.due_at = window
        elif one.delay < route.delay:
            route.delay, route.reason = one.delay, one.reason
        if one.rule:
            route.connect_timeout = max(route.connect_timeout or 0, one.rule.connect_timeout)
            route.read_timeout = max(route.read_timeout or 0, one.rule.read_timeout)
    return routes.values()


def window_of(case: Case, now: datetime) -> tuple[str, datetime] | None:
    """The batch of a data-quality alert, and when it goes.

    It goes by the time of raising: a report is judged at one moment, so no window's edge can split it.
    """
    if case.kind not in TEST_KINDS or not case.raised_at:
        return None
    end = case.raised_at + WINDOW - (case.raised_at - datetime.min.replace(tzinfo=UTC)) % WINDOW
    if end < now - WINDOW:
        return None  # a check has taken it up again, and sends all such alerts as one message
    return f"{_WINDOWED}{case.table_id}:{case.severity}:{end.timestamp():.0f}", end


def is_windowed(batch: str) -> bool:
    """Whether `window_of` made it."""
    return batch.startswith(_WINDOWED)


def _record(hearings: Sequence[Hearing], now: datetime) -> None:
    """Keep each match, and log each name that it passed over. A check repeats neither."""
    if asked := {h.case.id for h in hearings if (h.matches or h.followers) and h.case.kind in MONITOR_KINDS}:
        Incident.objects.filter(alerts__id__among=asked, unasked=True).update(unasked=None)
    if not (matches := [(hearing.case, match) for hearing in hearings for match in hearing.matches]):
        return
    log.write(list(_newly_passed_over([pair for pair in matches if pair[1].passed_over])), now)
    rows = [
        (
            match.rule.pk,
            case.id,
            match.reason,
            [(one.channel.pk, one.address) for one in match.recipients],
            [one.sentence for one in match.passed_over],
            match.spread.as_text() if match.spread else None,
            match.is_cut or None,
            now + PERIOD if match.is_cut and not case.withheld_for else None,
        )
        for case, match in matches
    ]
    names = ["rule", "alert", "reason", "reached", "gaps", "spread", "is_cut", "sum_up_at"]
    insert_rows(Match, names, rows, shared={"decided_at": now}, on_conflict=_IF_CHANGED)


def _newly_passed_over(matches: Sequence[tuple[Case, RuleMatch]]) -> Iterator[log.Line]:
    if not matches:
        return
    stored = Match.objects.filter(alert__among={case.id for case, _ in matches})
    logged = {(rule_id, pk): gaps for rule_id, pk, gaps in stored.values_list("rule", "alert", "gaps")}
    new = defaultdict(list)
    for case, match in matches:
        for one in match.passed_over:
            if one.sentence not in logged.get((match.rule.pk, case.id), ()):
                if one.code == Obstacle.CROWDED:
                    code, what = ReasonCode.CROWDED, f'The rule "{match.rule.name}" left some people out'
                else:
                    code = ReasonCode.REACHED_NOBODY
                    what = f'A destination of the rule "{match.rule.name}" came to nobody'
                new[match.rule.pk, code, f"{what}. {one.sentence}"].append(log.About(case.id, case.asset_id))
    for (rule_id, code, reason), about in new.items():
        yield log.Line(LogEntry.Status.SKIPPED, code, reason, about, rule_id=rule_id)
