"""Rendering a typical template, against pybars3's own compiled form of it."""

import random
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from time import process_time
from typing import Any

from pybars import Compiler

from benchmarks.measure import Bench, Figure, ours, seconds
from benchmarks.systems import System
from templates_app.handlebars import compile_template

# Only constructs that pybars3 gets right.
TYPICAL = """\
<p><b>{{publisherName}}</b>: {{camelCaseToTitle event.entityType}}
<a href="{{buildEntityUrl entity}}">{{entity.fullyQualifiedName}}</a>
{{#if (eq entity.status "Failed")}}failed{{else}}changed{{/if}} at {{formatDate event.timestamp}}.</p>
{{#if entity.owners}}
<p>Owners: {{#each entity.owners}}{{displayName}}{{#unless @last}}, {{/unless}}{{/each}}</p>
{{/if}}
<ul>
{{#each alerts}}
<li><b>{{title}}</b> ({{severity}}){{#if summary}}: {{summary}}{{/if}}</li>
{{/each}}
</ul>
<p>Sent by {{emailingEntity}} for {{event.userName}}.</p>
"""

PYBARS_HELPERS = {
    "eq": lambda this, a, b: a == b,
    "buildEntityUrl": lambda this, entity: entity["href"],
    "camelCaseToTitle": lambda this, text: "".join(f" {c}" if c.isupper() else c for c in text).title(),
    "formatDate": lambda this, ms: datetime.fromtimestamp(ms / 1000, UTC).strftime("%Y-%m-%d %H:%M:%S"),
}


def make_context(number: int, chance: random.Random) -> dict[str, Any]:
    """Each has its own values, and one of 180 shapes."""
    summary = chance.choice(["", f"{number} rows failed the check 'amount > 0'"])
    return {
        "publisherName": "Finance tables",
        "emailingEntity": "Tocsin",
        "event": {"entityType": "testCase", "timestamp": 1_800_000_000_000 + number, "userName": "dbt"},
        "entity": {
            "fullyQualifiedName": f"warehouse.finance.orders_{number}",
            "href": f"https://tocsin.example.com/assets/{number}",
            "status": chance.choice(["Failed", "Success"]),
            "owners": [{"displayName": f"Team {number + n}"} for n in range(chance.randint(0, 4))],
        },
        "alerts": [
            {"title": f"Check {number}.{n} failed", "severity": "critical", "summary": summary}
            for n in range(chance.randint(1, 9))
        ],
    }


@ours
def templates(bench: Bench, _: type[System]) -> Iterator[Figure]:
    """In processor time. Ours includes looking the template up."""
    chance = random.Random(bench.seed)
    contexts = [make_context(number, chance) for number in range(2_000)]
    engines: dict[str, Callable[[Any], object]] = {
        "pybars3": partial(Compiler().compile(TYPICAL), helpers=PYBARS_HELPERS),
        "text": lambda context: compile_template(TYPICAL).render_text(context),
        "HTML": lambda context: compile_template(TYPICAL).render_html(context),
    }

    def rate(render: Callable[[Any], object]) -> float:
        return len(contexts) / seconds(lambda: list(map(render, contexts)), process_time)

    for name, render in engines.items():
        yield Figure(f"Templates rendered a second, {name}", bench.repeat(partial(rate, render)))
