"""Giving messages what people need in order to act."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from channels.message import Briefing, Item, Message
from channels.wording import FEW, lines_of
from deliveries.source import alert_charts, alert_source

_MOST_LINES = 20
_MOST_CHARTS = 3


def brief(messages: Sequence[tuple[Message, Sequence[Item]]]) -> None:
    """Each comes with all its alerts, since a failed run may have taken the place of its tables."""
    plans = [(message, _subjects(message, every)) for message, every in messages]
    wanted = {item.id: item for _, plan in plans for items in plan.values() for item in items[: FEW + 1]}
    # Only a message of a few problems says what each affects, which in a storm is nearly everything.
    leads = ((plan, _leading(plan)) for _, plan in plans)
    whole = {item.id for plan, few in leads if len(few) <= FEW for pk in few for item in plan[pk][: FEW + 1]}
    found = alert_source().briefings(wanted.values(), whole) if wanted else {}
    for message, plan in plans:
        message.briefings = {}
        for pk, items in plan.items():
            joined = _joined(*(found.get(item.id, Briefing()) for item in items[: FEW + 1]))
            message.briefings[pk] = joined._replace(broken=[table.asset.name for table in items[1:]])


def illustrate(messages: Sequence[Message]) -> None:
    """Each gets the charts of its first few alerts."""
    plans = [(message, _measured(message)) for message in messages]
    wanted = {pk for _, ids in plans for pk in ids}
    found = alert_charts(wanted) if wanted else {}
    for message, ids in plans:
        message.charts = {pk: found[pk] for pk in ids if pk in found}


def _leading(plan: Mapping[int, Sequence[Item]]) -> list[int]:
    return [pk for pk, (line, *_) in plan.items() if line.caused_by == pk or line.caused_by not in plan]


def _measured(message: Message) -> list[int]:
    return [line.id for line in lines_of(message)[:_MOST_LINES] if not line.run][:_MOST_CHARTS]


def _subjects(message: Message, every: Sequence[Item]) -> dict[int, list[Item]]:
    """By line, so that a problem is read once however often it has repeated: it, and the tables under it."""
    listed, tables = {item.id for item in message.items}, defaultdict(list)
    for item in every:
        if item.id not in listed and item.kind == "build_failed":
            tables[item.run_key].append(item)
    return {
        line.id: [line, *(tables[line.run_key] if line.kind == "run_failed" else ())]
        for line in lines_of(message)[:_MOST_LINES]
        if not line.informational
    }


def _joined(run: Briefing, *tables: Briefing) -> Briefing:
    """What broke is nearer to the cure than what ran it."""
    if not tables:
        return run
    return run._replace(
        owners=list(dict.fromkeys(name for one in (*tables, run) for name in one.owners)),
        runbook=next((table.runbook for table in tables if table.runbook), run.runbook),
        description=tables[0].description if len(tables) == 1 else run.description,
        downstream=list({asset.id: asset for one in (*tables, run) for asset in one.downstream}.values()),
        file=", ".join(table.file for table in tables if table.file),
    )
