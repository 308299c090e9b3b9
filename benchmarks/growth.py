"""Work whose time must grow no faster than its input."""

from collections.abc import Iterator

from benchmarks.forms import FIRST_PROGRESS
from benchmarks.installations import empty, kept, large_size
from benchmarks.measure import Bench, Figure, ours
from benchmarks.systems.tocsin import Embedded


@ours
def causes(bench: Bench, kind: type[Embedded]) -> Iterator[Figure]:
    sizes = [bench.sized(10_000), 10 * bench.sized(10_000)]
    with empty(bench, kind) as instance:
        timings = bench.inside(instance, "causes.alone", sizes=sizes, repeats=bench.repeats)
        shares = bench.inside(instance, "causes.in_a_storm", failures=sizes[0])
    for name, values in zip(("Grouping, CPU s", "Grouping ten times as many, CPU s"), timings, strict=True):
        yield Figure(name, values, higher_is_better=False)
    for error, share in shares.items():
        yield Figure(f"Grouping a storm with {error}, over accepting it", [share], higher_is_better=False)


@ours
def backtests(bench: Bench, kind: type[Embedded]) -> Iterator[Figure]:
    for label, count in {
        "events": bench.sized(10_000),
        "ten times as many": 10 * bench.sized(10_000),
    }.items():
        with empty(bench, kind) as instance:
            accepting, replays = bench.inside(
                instance, "backtests.accept_and_replay", count=count, repeats=bench.repeats
            )
        yield Figure(f"Accepting {label}, s", [accepting], higher_is_better=False)
        yield Figure(f"Backtesting {label}, s", replays, higher_is_better=False)
    with kept(bench, kind, large_size(bench)) as instance:
        by_form = bench.inside(instance, "backtests.forms").values()
    names = (
        FIRST_PROGRESS,
        "The longest that its progress stands still, s",
        "The longest wait for its result, s",
    )
    for name, values in zip(names, zip(*by_form, strict=True), strict=True):
        yield Figure(name, [max(values)], higher_is_better=False)
