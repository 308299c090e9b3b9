"""Rendering a typical template, against pybars3's own compiled form of it.

Run with `python -m benchmarks.templates`.
"""

import random
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from time import process_time
from typing import Any

from pybars import Compiler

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


def seconds_per_render(renders: int = 2_000, rounds: int = 7) -> dict[str, float]:
    """The best of several interleaved rounds, in processor time. Ours includes looking the template up."""
    chance = random.Random(6)
    contexts = [make_context(number, chance) for number in range(renders)]
    engines: dict[str, Callable[[Any], object]] = {
        "pybars3": partial(Compiler().compile(TYPICAL), helpers=PYBARS_HELPERS),
        "text": lambda context: compile_template(TYPICAL).render_text(context),
        "html": lambda context: compile_template(TYPICAL).render_html(context),
    }
    best = dict.fromkeys(engines, float("inf"))
    for _ in range(rounds):
        for name, render in engines.items():
            started = process_time()
            for context in contexts:
                render(context)
            best[name] = min(best[name], (process_time() - started) / renders)
    return best


def ratio_to_pybars() -> float:
    """How many times as fast as pybars3 the slower of our two targets is. The target is 2."""
    seconds = seconds_per_render()
    return seconds["pybars3"] / max(seconds["text"], seconds["html"])


if __name__ == "__main__":
    measured = seconds_per_render()
    for engine, each in measured.items():
        print(f"{engine:8} {each * 1e6:6.1f} µs  {measured['pybars3'] / each:.2f} times pybars3")
