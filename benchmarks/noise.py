"""How often people are interrupted for one problem."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from benchmarks.installations import empty
from benchmarks.measure import Bench, Figure, Table, ours
from benchmarks.month import MIX
from benchmarks.systems import Setup
from benchmarks.systems.tocsin import Embedded
from benchmarks.traffic import send_all
from tests.support.pagers import pages_in
from tests.support.programs import wait_until
from tests.support.receivers import HttpReceiver

PAGES = "A month: pages for each problem and pager"
UNTOLD = "A month: problems that a squad was not paged for"
WRONG = "A month: wrong causes, %"
LONE = "Five problems: the lone page behind the backfill, s"
FIVE_PAGES = "Five problems: pager incidents"
FIVE_MESSAGES = "Five problems: chat messages"
_COLUMNS = (
    *("problems", "destinations", "failed runs", "pages", "reminders", "changes to down", "chat messages"),
    *("changes of state", "not paged", "not in chat", "causes", "wrong causes"),
)
_FOLLOWERS = [f"mart_{number}" for number in range(30)]
_QUIET = 5  # seconds without a request, after which nothing more is on its way


@ours
def noise(bench: Bench, kind: type[Embedded]) -> Iterator[Figure | Table]:
    with empty(bench, kind) as instance:
        counts = bench.inside(instance, "noise.replay", seed=bench.seed, days=bench.sized(30))
    total = sum(map(Counter[str], counts.values()), Counter[str]())
    if total["at the webhook"] != total["failed runs"] or total["left open"]:
        raise RuntimeError(f"Alerts were lost or repeated, or pages stayed open: {total}")
    by_kind = {**{name: counts.get(name, {}) for name in MIX}, "all": total}
    rows = [[name, *(f"{row.get(column, 0):,}" for column in _COLUMNS)] for name, row in by_kind.items()]
    yield Table(f"A month, seed {bench.seed}: {kind.name}", [["", *_COLUMNS], *rows])
    places = total["destinations"]
    for name, value in {
        PAGES: total["pages"] / places,
        "A month: pages for each problem and pager, by Healthchecks' rule": total["changes to down"] / places,
        "A month: messages for each problem and chat channel": total["chat messages"] / places,
        "A month: messages for each problem and chat channel, by Healthchecks' rule": (
            total["changes of state"] / places
        ),
        UNTOLD: total["not paged"],
        WRONG: 100 * total["wrong causes"] / max(1, total["causes"]),
    }.items():
        yield Figure(name, [value], higher_is_better=False)


@ours
def five_problems(bench: Bench, kind: type[Embedded]) -> Iterator[Figure]:
    """Four hours' reports without the pauses, to a running server."""
    rounds = [_five_problems(bench, kind) for _ in range(bench.repeats)]
    for name in rounds[0]:
        yield Figure(name, [figures[name] for figures in rounds], higher_is_better=False)


def _five_problems(bench: Bench, kind: type[Embedded]) -> dict[str, float]:
    with HttpReceiver() as receiver, kind(bench.postgres, Setup(extra=_configuration(receiver))) as system:
        receiver.answer("*", delay=bench.receiver.delay)
        failures = 0

        def pages() -> list[str]:
            events = [request.json for request in receiver.requests_to("pager")]
            return [page["payload"]["component"] for page in pages_in(events)[0]]

        for turn, runs in enumerate(_turns()):
            reports = [{"run_id": f"{turn}-{number}", **run} for number, run in enumerate(runs)]
            failures += sum(run["status"] == "failed" for run in runs)
            began = time.perf_counter()
            send_all(system.port, [system.request(reports)], clients=1)
            if runs[-1]["workflow"] == "lone":
                wait_until(lambda: "lone" in pages(), "the lone page")
                delay = time.perf_counter() - began
            wait_until(system.is_settled, "judging")
        heard = -1
        while heard < (heard := len(receiver.requests)):
            time.sleep(_QUIET)
        hooked = [a["id"] for r in receiver.requests_to("hook") for a in r.json["data"]["alerts"]]
        if not len(hooked) == len(set(hooked)) == failures:
            raise RuntimeError(f"The webhook got {len(hooked)} alerts for {failures} failures")
        return {
            LONE: delay,
            FIVE_PAGES: len(pages()),
            FIVE_MESSAGES: len(receiver.requests_to("chat")),
            "Five problems: alerts at the webhook": len(hooked),
        }


def _configuration(receiver: HttpReceiver) -> Mapping[str, Any]:
    types = {"pager": {"type": "pagerduty", "routing_key": "k" * 32}, "chat": {"type": "slack"}}
    types["hook"] = {"type": "webhook"}
    alerts = [{"channel": name} for name in types]
    return {
        "channels": [
            {"name": name, "url": receiver.url(name), "pace": "immediate", **fields}
            for name, fields in types.items()
        ],
        "workflows": [
            {"name": name, "alerts": alerts}
            for name in ("stuck", "flapping", "backfill", "source", "lone", *_FOLLOWERS)
        ],
    }


def _turns() -> Iterator[list[dict[str, Any]]]:
    """What is reported in each ten minutes. The lone failure comes right behind the end of the backfill."""

    def failed(workflow: str, error: str, **fields: Any) -> dict[str, Any]:
        return {"workflow": workflow, "status": "failed", "error": error, **fields}

    upstream = [{"name": "source", "type": "pipeline"}]
    for turn in range(24):
        runs = [failed("stuck", "Disk full")]
        runs += [
            {"workflow": "flapping", "status": "successful"} if turn % 2 else failed("flapping", "Locked")
        ]
        runs += [failed("backfill", "Column price is missing")] * 50 * (2 <= turn < 6)
        runs += [failed("source", "The export is empty")] * (turn == 8)
        if 9 <= turn < 12:
            runs += [
                failed(name, "No rows upstream", upstream=upstream) for name in _FOLLOWERS[turn - 9 :: 3]
            ]
        yield runs + [failed("lone", "Bad credentials")] * (turn == 5)
