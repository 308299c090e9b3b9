"""Every placeholder that some kind of alert has, for Validate and for completion."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, reduce
from typing import Any

from channels.message import AssetInfo, Background, EventInfo, Item, Wording
from templates_app.context import alert_context, contexts_of
from templates_app.handlebars import HELPERS, TemplateProblem, validate
from templates_app.samples import message_about, sample_item

_EVENT_TYPES = ("test_result", "suite_run", "contract_status", "table_metrics")


def problems_in(wording: Wording) -> list[tuple[str, TemplateProblem]]:
    """Each with the part that it is in."""
    return [
        (part, found) for part, source in wording._asdict().items() for found in validate(source, _sample())
    ]


def template_warnings(wording: Wording) -> list[str]:
    """For whoever has just saved it. A misspelt placeholder is no error, and renders as nothing."""
    warnings = []
    for part, found in problems_in(wording) if any(wording) else ():
        place = f"{part}, line {found.line}" if part == "body" and found.line else part
        warnings.append(f"In the template's {place}: {found.message}")
    return warnings


@cache
def completions() -> list[dict[str, str]]:
    """What to offer after `{{`: the text to insert, and a hint."""
    paths = [
        path
        for path in _paths(_sample())
        if not path.startswith(("event.entity.", "alert.entity", "alert.event", "alert.incident"))
    ]
    return [
        *({"word": path, "hint": ""} for path in sorted(paths, key=lambda path: path.count(".") > 1)),
        *(
            {"word": helper.signature.split()[0], "usage": helper.signature, "hint": helper.description}
            for helper in HELPERS.values()
        ),
    ]


@cache
def _sample() -> dict[str, Any]:
    items = list(_one_of_each_kind())
    message = message_about(items)
    # `details` differ by kind, and Validate says nothing of what lies below an empty value.
    alert: dict[str, Any] = reduce(_merged, (alert_context(item, message) for item in items))
    alert["details"] = {}
    return next(contexts_of([alert], [alert], message))


def _one_of_each_kind() -> Iterator[Item]:
    known = Background(
        domain="Sales",
        tags=["PII"],
        owners=["ana@example.com"],
        followers=["Finance"],
        table=AssetInfo(0, "table", "", "shop.orders"),
    )
    run = replace(sample_item(datetime.now(UTC)), background=known, notes=["Failed twice in a row"])
    yield run
    for kind in _EVENT_TYPES:
        yield replace(run, run=None, background=replace(known, event=EventInfo(kind, "failed", "dbt", "")))
    old, new = {"name": "id", "type": "int"}, {"name": "id", "type": "bigint"}
    changes = {"added": [new], "deleted": [old], "updated": [{"name": "id", "old": old, "new": new}]}
    yield replace(run, run=None, kind="schema_drift", details=changes)


def _merged(one: Any, other: Any) -> Any:
    if isinstance(one, dict) and isinstance(other, dict):
        return one | {key: _merged(one.get(key), value) for key, value in other.items()}
    if isinstance(one, list) and isinstance(other, list):
        return one + [item for item in other if item not in one]
    return other if one is None else one


def _paths(data: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in data.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from _paths(value, f"{prefix}{key}.")
