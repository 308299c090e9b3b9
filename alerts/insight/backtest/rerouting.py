"""As `alerts.routing.rerouting`. In a replay, only a hand-over changes an alert's destinations."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.tracked import CANCELLED, HELD, UNANSWERED, Pending, PlaceKey
from alerts.routing.resolver.hearing import Hearing
from channels.message import Severity
from deliveries.models import Notice

_Occasion = Notice.Occasion


def rerouted(waited: Sequence[Pending], plan: Plan, now: datetime) -> Iterator[Pending]:
    """Ends the notices of those who have gone off call, and gives those that take their place."""
    removed = {}
    for notice in waited:
        hearing = plan.hearing_at(notice.alert.sort, now)
        if hearing and not notice.alert.acknowledged and notice.place not in _wanted(notice, hearing):
            notice.finish(CANCELLED)
            removed[notice.alert, notice.step, notice.opening] = hearing
    for (alert, step, opening), hearing in removed.items():
        queued = {
            n.place
            for n in alert.notices
            if (n.step, n.opening) == (step, opening) and (n.state is not CANCELLED or _is_escalation(step))
        }
        if _is_escalation(step):
            critical, steps = hearing.case.severity == Severity.CRITICAL, hearing.later
            taken = (one for s in steps if s.step.after.total_seconds() == step for one in s.recipients)
            new = [
                Pending(alert, r.channel, r.address, critical, delay=r.delay) for r in taken if r.rotation_id
            ]
            occasion = _Occasion.ESCALATION.value
        else:
            new = [Pending.of(alert, r) for r in plan.routes_at(alert, now) if not r.only_follows]
            occasion = _Occasion.REOPENED.value if step else ""
        for notice in (one for one in new if one.place not in queued):
            notice.step, notice.opening, notice.occasion = step, opening, occasion
            if _is_escalation(step):
                notice.batch = f"{occasion}:{step}"
            elif not notice.delay:
                notice.state, notice.batch = HELD, occasion
            yield notice


def _is_escalation(step: int) -> bool:
    return step > Notice.REOPENING_STEP


def _wanted(notice: Pending, hearing: Hearing) -> set[PlaceKey]:
    steps = (Hearing(hearing.case, one.recipients, one.passed_over) for one in hearing.later)
    later = set().union(*(one.named for one in steps))
    if notice.occasion == _Occasion.ESCALATION:
        return later
    return hearing.named | later if notice.occasion in (_Occasion.REMINDER, UNANSWERED) else hearing.named
