"""Bodies that cost little to send and much to read. Each has a fault, as late in it as possible."""

import json

from tests.support.factories import run

MB = 2**20
AT = "2027-01-01T00:00:00Z"
MARKS = "\u0301\u0316"  # out of canonical order


def repeated(item, count):
    """JSON text for a long list's entries, which `text` puts in place of "…"."""
    return ",".join([json.dumps(item, separators=(",", ":"), ensure_ascii=False)] * count)


def text(body, entries=""):
    return json.dumps(body, separators=(",", ":"), ensure_ascii=False).replace('"…"', entries)


def then_a_fault(item, count=1):
    return f"[{','.join([item] * count)},7]"


def keys(count, value):
    return ",".join(f'"{number:x}":{value}' for number in range(count))


def named_everywhere(name):
    fields = ("workflow", "status", "type", "name", "pipeline", "receiver", "note", "eventType")
    return text(dict.fromkeys(fields, name) | {"sources": [name], "ids": 7, "run": 7, "runs": 7})


def alert(**fields):
    return {"status": "firing", "labels": {}, "startsAt": AT, **fields}


def dataset(**facets):
    return {"inputs": [{"name": "d", "facets": facets}]}


FOR_EVERY_ROUTE = {
    "over the size limit": lambda: " " * (40 * MB),
    "seven million objects": lambda: text(["…"], repeated({}, 6_900_000)),
    "deep nesting": lambda: "[" * (19 * MB),
    "5,000 empty items": lambda: then_a_fault("{}", 4_999),
    "unknown keys": lambda: f'{{"ids":7,"run":7,"runs":7,{keys(49_000, 0)}}}',
    "combining marks": lambda: named_everywhere("a" + MARKS * 100_000),
}

_STEP = {"name": "s", "status": "ok", "asset": {"name": "a"}}
_SCHEMA = {"type": "schema", "table": "t", "columns": ["…"]}
_RULE = {"name": "r", "sources": ["table"]}
_LINEAGE = {
    "bad datasets": lambda: then_a_fault(text({"inputs": ["…"]}, repeated({}, 900_000))),
    "good datasets": lambda: then_a_fault(text({"inputs": ["…"]}, repeated({"name": "d"}, 199_000))),
    "bad columns": lambda: then_a_fault(text(dataset(schema={"fields": ["…"]}), repeated({}, 190_000))),
    "combining marks in a name": lambda: then_a_fault(text({"job": {"name": MARKS * 4_000}}), 1_000),
}
BY_ROUTE = {
    "runs": {
        "30 runs of 100,000 empty steps": lambda: then_a_fault(text(run(steps=[{}] * 100_000)), 30),
        "empty steps within the limits": lambda: then_a_fault(text(run(steps=[{}] * 40)), 4_999),
        "good steps": lambda: then_a_fault(text(run(steps=["…"]), repeated(_STEP, 66_000)), 3),
        "upstream assets": lambda: then_a_fault(text(run(upstream=["u"] * 20_000)), 95),
        "tags in a string": lambda: then_a_fault(text(run(tags="ab," * 500)), 4_999),
        "one long string of tags": lambda: text(run(tags="ab," * (6 * MB))),
        "bad tags": lambda: then_a_fault(text(run(tags=[None] * 390)), 4_999),
        "an error of many lines": lambda: then_a_fault(text(run(error="ab\n" * (4 * MB)))),
        "names of marks": lambda: then_a_fault(text(run(tags=["a" + MARKS * 249] * 500)), 38),
        "names of short runs of marks": lambda: then_a_fault(
            text(run(tags=[f"a{MARKS * 4}" * 55] * 500)), 40
        ),
    },
    "events": {
        "empty columns": lambda: then_a_fault(text(_SCHEMA, repeated({}, 20_000)), 20),
        "good columns": lambda: then_a_fault(text(_SCHEMA, repeated({"name": "c"}, 20_000)), 20),
        "bad metrics": lambda: (
            f'{{"type":"table_metrics","table":"t","metrics":{{{keys(1_000_000, "null")}}}}}'
        ),
    },
    "dbt": {
        "good runs": lambda: then_a_fault(text({"runs": ["…"]}, repeated(run(), 199_000))),
        "empty steps": lambda: then_a_fault(text({"runs": [run(steps=[{}] * 100_000)]}), 9),
    },
    "alertmanager": {
        "50,000 alerts": lambda: text({"alerts": ["…"]}, repeated(alert(), 50_000)),
        "400,000 labels": lambda: text({"alerts": [alert(labels="…")]}, "{" + keys(400_000, '"v"') + "}"),
        "empty alerts": lambda: then_a_fault(text({"alerts": [{}] * 5_000}), 190),
    },
    "lineage": _LINEAGE,
    "lineage/batch": {"bad datasets": _LINEAGE["bad datasets"]},
    "rules": {
        "bad filter values": lambda: text(_RULE | {"filters": [{"name": [None] * 5_000}] * 100}),
        "bad addresses": lambda: text(_RULE | {"destinations": [{"emails": ["a"] * 5_000}] * 9}),
        "long addresses": lambda: text(
            _RULE | {"destinations": [{"emails": ["a@" + "b." * 200] * 5_000}] * 9}
        ),
    },
    "alerts/acknowledge": {"a note of control characters": lambda: text({"note": "a\x7f" * (9 * MB)})},
}
