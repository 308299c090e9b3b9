"""Merging a message's alerts into the lines that people read: one line for each problem."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from channels.message import Item, Topic

_OF_TABLES = ("build_failed", "build_skipped")


def folded(items: Sequence[Item], topic: str) -> list[Item]:
    """One item for an alert and its repeats, with their incident's state and severity.

    A different error keeps its own line, unless the message only says what became of the incident.
    """
    groups = defaultdict[object, list[Item]](list)
    for place, item in enumerate(items):
        error = item.signature if topic == Topic.RAISED else ""
        groups[(item.incident.id, error) if item.incident else place].append(item)
    lines = [_line(group) for group in groups.values()]
    line_of = {item.id: line.id for line, group in zip(lines, groups.values(), strict=True) for item in group}
    return [_led_by(line, line_of.get(line.caused_by or 0)) for line in lines]


def under_causes(items: Sequence[Item]) -> list[Item]:
    """Where a follower's cause is not listed, point it at a listed alert of the cause's incident."""
    ids = {item.id for item in items}
    of_incident = {item.incident.id: item.id for item in items if item.incident}
    return [
        _led_by(item, of_incident.get(item.incident.cause_id or 0))
        if item.incident and item.caused_by not in ids
        else item
        for item in items
    ]


def with_runs_for_tables(items: Sequence[Item], *, keep_tables: bool) -> list[Item]:
    """Let a failed run replace its tables' alerts, also as a cause, since its error already names them."""
    runs = {item.run_key for item in items if item.kind == "run_failed"}
    kept = [i for i in items if keep_tables or not (i.kind in _OF_TABLES and i.run_key in runs)]
    listed = {item.id for item in kept}
    tables = defaultdict(list)
    for item in items:
        if item.kind == "build_failed" and item.id not in listed and item.standing != Topic.RESOLVED:
            tables[item.run_key].append(item)

    def led(item: Item) -> Item:
        if not (item.cause and item.cause.of_run) or item.caused_by in listed:
            return item
        run_id, of_run = item.cause.of_run
        if run_id == item.id:
            return replace(item, caused_by=None, cause=None)
        names_run = run_id in listed or item.kind == "run_failed"
        return replace(item, caused_by=run_id, cause=of_run) if names_run else item

    return [led(_standing_for(item, tables.get(item.run_key, ()))) for item in kept]


def _standing_for(run: Item, tables: Sequence[Item]) -> Item:
    """Show the run as acknowledged once all its tables are, though its own incident stays open."""
    taken = [one.incident for one in tables if one.incident and one.standing == Topic.ACKNOWLEDGED]
    if not (taken and len(taken) == len(tables) and run.incident and run.standing == "open"):
        return run
    by, state = ", ".join(sorted({one.acknowledged_by for one in taken})), Topic.ACKNOWLEDGED.value
    incident = run.incident._replace(state=state, acknowledged_by=by)
    return replace(run, state=state, acknowledged_by=by, incident=incident)


def repeats_last(items: Sequence[Item]) -> list[Item]:
    """For a list that will be cut, so that a backfill does not push a lone failure off it."""
    firsts = {item.incident.id: item.id for item in reversed(items) if item.incident}
    return sorted(items, key=lambda item: bool(item.incident and firsts[item.incident.id] != item.id))


def _line(group: Sequence[Item]) -> Item:
    latest = max(group, key=lambda item: (item.occurred_at, item.id))
    if not (incident := latest.incident):
        return latest
    return replace(
        latest,
        times=len(group),
        state=incident.state,
        severity=incident.severity,
        url=incident.url,
        acknowledged_by=incident.acknowledged_by,
        resolved_by=incident.resolved_by if incident.state == Topic.RESOLVED else latest.resolved_by,
    )


def _led_by(item: Item, cause_id: int | None) -> Item:
    return item if cause_id in (None, item.caused_by) else replace(item, caused_by=cause_id)
