"""The rows that set Tocsin beside its peers. Each yields the figures of one system."""

import random
from collections.abc import Iterator

from benchmarks.measure import Bench, Figure, ours
from benchmarks.systems import Setup, System
from benchmarks.systems.tocsin import Embedded
from benchmarks.traffic import post
from benchmarks.workloads import delivery, intake_rate, memory_samples, request_rate, runs, workflow


def sized_for(system: System, number: int) -> int:
    """A system without a route for lists gets fewer reports, or a round would take minutes."""
    return number if system.list_size > 1 else min(number, 1_000)


def intake(bench: Bench, kind: type[System]) -> Iterator[Figure]:
    rng = random.Random(bench.seed)
    with kind(bench.postgres, Setup()) as system:

        def rate(number: int, list_size: int) -> float:
            return intake_rate(system, runs(rng, sized_for(system, number), range(1_000), 0.1), list_size)

        yield Figure("Single reports a second, 8 clients", bench.repeat(lambda: rate(3_000, 1)))
        if (before := system.commits()) is not None:
            rate(1_000, 1)
            commits = ((system.commits() or 0) - before) / 1_000
            yield Figure("Writing commits per single report", [commits], higher_is_better=False)
        yield Figure("Reports a second, in lists of 500", bench.repeat(lambda: rate(50_000, 500)))


@ours
def pings(bench: Bench, kind: type[Embedded]) -> Iterator[Figure]:
    """Rounds of pings and of single reports take turns, so that both meet the same machine."""
    rng = random.Random(bench.seed)
    with kind(bench.postgres, Setup()) as system:
        token = system.instance.command("create_token", "cron", "--role", "ping").stdout.strip()
        pinged, reported = [], []
        for _ in range(bench.repeats + 1):
            reports = runs(rng, 3_000, range(1_000), 0.1)
            requests = [
                post(f"/ping/{token}/{run['workflow']}/{int('error' in run)}", run.get("error", "").encode())
                for run in reports
            ]
            pinged.append(request_rate(system, reports, requests))
            reported.append(intake_rate(system, runs(rng, 3_000, range(1_000), 0.1), 1))
        yield Figure("Pings a second, 8 clients", pinged[1:])  # the first round lists the workflows
        yield Figure("Single reports a second, between rounds of pings", reported[1:])


def storm(bench: Bench, kind: type[System]) -> Iterator[Figure]:
    rng = random.Random(bench.seed)
    with kind(bench.postgres, Setup(bench.webhooks(1_000, 200))) as system:
        number, messages = sized_for(system, 10_000), []

        def rate() -> float:
            seconds, sent = delivery(system, bench.receiver, runs(rng, number, range(1_000), 1))
            messages.append(sent * 10_000 / number)
            return number / seconds

        yield Figure("Memory when idle, MB", [system.memory()], higher_is_better=False)
        yield Figure("Storm: failures delivered a second, to 200 webhooks", bench.repeat(rate))
        # Apart, because sampling slows the system; and last, to count what the earlier storms left behind.
        with memory_samples(system) as samples:
            rate()
        yield Figure("Memory at the peak of a storm, MB", [max(samples)], higher_is_better=False)
        yield Figure("Storm: messages for 10,000 failures", messages, higher_is_better=False)


def fan_out(bench: Bench, kind: type[System]) -> Iterator[Figure]:
    rng = random.Random(bench.seed)
    # Fresh ones for each round, since a receiver that has hung is left alone for a while.
    hanging = {
        workflow(n): f"{bench.receiver.url}/hang/{n}" for n in range(2_000, 2_000 + 20 * bench.repeats)
    }
    with kind(bench.postgres, Setup(bench.webhooks(2_000, 2_000) | hanging)) as system:
        number = sized_for(system, 2_000)

        def rate(*also: int) -> float:
            workflows = [*range(number), *also]
            return number / delivery(system, bench.receiver, runs(rng, len(workflows), workflows, 1))[0]

        yield Figure("Failures delivered a second, a webhook each", bench.repeat(rate))
        if system.list_size > 1:  # otherwise the reporters themselves would hang
            starts = range(2_000, 2_000 + len(hanging), 20)
            yield Figure("The same while 20 receivers hang", [rate(*range(s, s + 20)) for s in starts])


def lone_failure(bench: Bench, kind: type[System]) -> Iterator[Figure]:
    rng = random.Random(bench.seed)
    with kind(bench.postgres, Setup(bench.webhooks(1, 1), immediate=True)) as system:
        delays = [
            delivery(system, bench.receiver, runs(rng, 1, [0], 1))[0] * 1e3
            for _ in range(3 + 3 * bench.repeats)
        ]
        yield Figure("From a lone failure to its receiver, ms", delays[3:], higher_is_better=False)


@ours
def rules(bench: Bench, kind: type[Embedded]) -> Iterator[Figure]:
    """Each failure matches one rule either way, so the difference is the cost of finding it."""
    rng = random.Random(bench.seed)
    # Names, and patterns with their text at the start, at the end and in the middle.
    shapes = ["workflow_{}", "workflow_{}_*", "*w_{}", "*_{}_*"]
    thousand = [[shapes[n % 4].format(n), *[workflow(n)] * (n % 2)] for n in range(1_000)]
    for label, names in {"no rule": [], "one rule": [["workflow_*"]], "1,000 rules": thousand}.items():
        entries = [
            {
                "name": f"Rule {number}",
                "sources": ["pipeline"],
                "filters": [{"name": values}, {"name": ["*_tmp"], "include": False}],
                "triggers": [{"pipeline_status": ["failed"]}],
                "destinations": [{"channel": "hook0"}],
            }
            for number, values in enumerate(names)
        ]
        with kind(bench.postgres, Setup(bench.webhooks(1, 1), extra={"rules": entries})) as system:
            rates = bench.repeat(lambda: intake_rate(system, runs(rng, 50_000, range(1_000), 0.1), 500))
            matches = system.count("rules_match")
            if matches != system.alerts_recorded() * bool(names):
                raise RuntimeError(f"{matches} matches for {system.alerts_recorded()} alerts with {label}")
        yield Figure(f"Reports a second, in lists of 500, with {label}", rates)


ROWS = {row.__name__: row for row in (intake, pings, storm, fan_out, lone_failure, rules)}
