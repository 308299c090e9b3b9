"""Samples from the request to the detectors' verdict, with default settings."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import count, product

from benchmarks.measure import Bench, Figure, ours
from benchmarks.systems import Setup
from benchmarks.systems.tocsin import Embedded
from benchmarks.traffic import post
from benchmarks.workloads import judged_within

ENTITIES, CLIENTS = 1_000, 8
# Requests that are under way together are about different entities: a late sample would skip the detectors.
ENTITIES_A_REQUEST, MINUTES_A_REQUEST = ENTITIES // CLIENTS, 4


@ours
def samples(bench: Bench, kind: type[Embedded]) -> Iterator[Figure]:
    gauss, turns, turn = random.Random(bench.seed).gauss, bench.sized(12), count()
    minutes = turns * MINUTES_A_REQUEST
    start = datetime.now(UTC) - timedelta(minutes=minutes * (bench.repeats + 1))

    def sample(minute: int, entity: int) -> dict[str, object]:
        return {
            "pipeline": f"pipeline_{entity // 20}",
            "entity": f"table_{entity}",
            "at": (start + timedelta(minutes=minute)).isoformat(),
            "rows": round(gauss(1_000, 50)),
            "latency_ms": gauss(800, 50),
            "source_rows": 90_210,
            "target_rows": 90_198,
        }

    def bodies(first_minute: int) -> Iterator[bytes]:
        times = range(first_minute, first_minute + MINUTES_A_REQUEST)
        for first in range(0, ENTITIES, ENTITIES_A_REQUEST):
            pairs = product(times, range(first, first + ENTITIES_A_REQUEST))
            yield json.dumps([sample(*pair) for pair in pairs]).encode()

    with kind(bench.postgres, Setup()) as system:

        def rate() -> float:
            lists = [body for _ in range(turns) for body in bodies(next(turn) * MINUTES_A_REQUEST)]
            requests = [post("/api/v1/metrics", body, system.token) for body in lists]
            return ENTITIES * minutes / judged_within(system, requests, CLIENTS)

        rates = bench.repeat(rate)
        counts = system.count("smart_batch"), system.count("smart_pattern")
        if counts != (ENTITIES * minutes * (bench.repeats + 1), ENTITIES):
            raise RuntimeError(f"Stored samples and judged entities: {counts}")
    yield Figure("Samples a second, in lists of 500", rates)
