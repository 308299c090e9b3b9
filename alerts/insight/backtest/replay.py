"""The messages that a configuration makes of a history, if every receiver takes them at once."""

from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from alerts.insight.backtest.checks import RUN_OUT
from alerts.insight.backtest.escalations import Escalations
from alerts.insight.backtest.excerpt import Excerpt
from alerts.insight.backtest.history import History, ReplayedAlert
from alerts.insight.backtest.noise import withheld
from alerts.insight.backtest.outbox import RAISED, Outbox, Pending, Sent
from alerts.insight.backtest.plan import Plan
from alerts.routing.resolver.routes import window_of


class Unheard(NamedTuple):
    """An alert that only a policy takes up, and the check that finds it."""

    check: datetime
    item: ReplayedAlert


def replay(history: History, excerpt: Excerpt, plan: Plan) -> Iterator[Sent]:
    """In order of time. What is on its way at the history's end follows, and escalates no further."""
    outbox = Outbox(history, plan)
    escalations = Escalations(history, plan, outbox)
    unheard = _queue(history, excerpt, plan, outbox, escalations)
    while times := [t for t in (unheard and unheard[-1].check, escalations.next_due, outbox.next_due) if t]:
        if (now := min(times)) > history.end:
            break
        if unheard and unheard[-1].check == now:
            escalations.start(unheard.pop().item, now)
        elif escalations.next_due == now:
            escalations.advance()
        else:
            messages = list(outbox.release())
            yield from messages
            if plan.policies:
                _start_escalations(messages, plan, escalations, now)
    while outbox.next_due and outbox.next_due <= history.end + RUN_OUT:
        yield from outbox.release()


def _start_escalations(messages: list[Sent], plan: Plan, escalations: Escalations, now: datetime) -> None:
    told = [n for m in messages if m.topic is RAISED for n in m.notices if n.item.sort in plan.policies]
    for notice in sorted(told, key=lambda notice: (notice.item.raised_at, notice.item.occurred_at)):
        escalations.heard[notice.item.key].append((notice.channel, notice.address))
        escalations.start(notice.item, now)


def _queue(
    history: History, excerpt: Excerpt, plan: Plan, outbox: Outbox, escalations: Escalations
) -> list[Unheard]:
    """Returns what has no route, the earliest last."""
    noise, unheard = withheld(excerpt, plan.noise), []

    @lru_cache(maxsize=10_000)
    def window(sort: int, raised_at: datetime) -> tuple[str, datetime] | None:
        return window_of(plan.cases[sort]._replace(raised_at=raised_at), raised_at)

    for item in excerpt.items:
        routes, escalates = plan.routes.get(item.sort, ()), item.sort in plan.policies
        raised_at = item.raised_at
        if not (routes or escalates) or item.key in noise:
            continue
        for route in routes:
            notice = Pending.of(item, route)
            if route.due_at and (gathering := window(item.sort, raised_at)):
                notice.batch, due_at = gathering
                outbox.add(notice, due_at)
            elif not route.waits_for_check:
                outbox.add(notice, raised_at)
            elif check := plan.checks.first_from(raised_at):
                notice.batch, notice.awaits_check_since = check, raised_at
                outbox.add(notice, check)
            if escalates:
                escalations.notices[item.key].append(notice)
        if not routes and (check := plan.checks.first_from(raised_at)):
            unheard.append(Unheard(check, item))
    return sorted(
        unheard, key=lambda one: (one.check, one.item.raised_at, one.item.occurred_at), reverse=True
    )
