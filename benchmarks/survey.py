"""Every page, API route and command on a demo's amount of data and on a large installation's, worst first."""

from collections.abc import Collection, Iterator
from statistics import median
from typing import Any

from benchmarks.installations import kept, large_size
from benchmarks.measure import Bench, Figure, Table, ours, with_spread
from benchmarks.systems.tocsin import Embedded

Timings = dict[str, dict[str, Any]]  # by the work's name

SMALL = {"workflows": 12, "runs_each": 20, "rules": 3, "log_rows": 10}
# Their work or their output is all that is stored, so they are listed, and held to no ratio.
WHOLE = (
    "tocsin ",
    "task ",
    "whole ",
    "POST /backtest/",  # it gives the totals of the channels it touches, which all workflows share here
    "POST /api/v1/checks",
    "POST /api/v1/commands/check_failures",
    "GET /api/v1/configuration",
    "POST /api/v1/configuration",
    "GET /metrics",
    "GET /admin/deliveries/logentry/export/",
)
# They list every squad's rotation, mute, team or people, so their large answer is ten times as long.
OF_EVERY_SQUAD = {
    *("GET /on-call/", "GET /api/v1/on-call", "GET /api/v1/rotations", "MCP who_is_on_call"),
    *("GET /mutes/", "GET /api/v1/mutes", "GET /api/v1/mutes?ended=false", "GET /api/v1/teams"),
    *("GET /escalation/1/", "GET /escalation/new/", "GET /on-call/1/override/"),
}


@ours
def survey(bench: Bench, kind: type[Embedded]) -> Iterator[Figure | Table]:
    results = []
    for size, squads in ((SMALL, 5), (large_size(bench), max(5, bench.sized(50)))):
        with kept(bench, kind, size) as instance:
            bench.inside(instance, "features.add", squads=squads)
            results.append(bench.inside(instance, "survey.time_all", repeats=bench.repeats, only=bench.only))
    small, large = results
    yield from compared("Survey", kind, small, large, longer=OF_EVERY_SQUAD)


def compared(
    title: str, kind: type[Embedded], small: Timings, large: Timings, longer: Collection[str] = ()
) -> Iterator[Figure | Table]:
    timed = [name for name in large if "ms" in large[name] and "ms" in small[name]]
    ratios = {name: [a / b for a in large[name]["ms"] for b in small[name]["ms"]] for name in timed}
    timed.sort(key=lambda name: -median(ratios[name]))
    rows = [["Work", "Small, ms", "Large, ms", "Ratio", "Queries, small and large"]]
    for name in timed:
        times = [with_spread([median(size[name]["ms"])]) for size in (small, large)]
        queries = ", ".join(str(size[name]["queries"]) for size in (small, large))
        rows.append([f"`{name}`", *times, with_spread(ratios[name]), queries])
    yield Table(f"{title}: {kind.name}", rows)
    left = [
        [f"`{name}`", large[name].get("why") or small[name]["why"]] for name in large if name not in ratios
    ]
    yield Table(f"{title}, not timed: {kind.name}", [["Work", "Why"], *left])

    if worst := next((name for name in timed if name in longer), None):
        yield Figure(f"{title}: the worst list of ten times the rows", ratios[worst], higher_is_better=False)
    pages = [name for name in timed if not name.startswith(WHOLE)]
    if held := [name for name in pages if name not in longer]:
        for name, values in {
            "the worst ratio": ratios[held[0]],
            f"ratios of the {len(held)} pages and routes": [median(ratios[name]) for name in held],
            "pages and routes over 3 times": [sum(median(ratios[name]) > 3 for name in held)],
            "pages and routes that broke": [sum(one.get("broke", 0) for one in large.values())],
            # A few more are those that an empty list or a single page spares.
            "pages and routes whose queries grow": [
                sum(large[name]["queries"] > small[name]["queries"] + 3 for name in pages)
            ],
        }.items():
            yield Figure(f"{title}: {name}", values, higher_is_better=False)
