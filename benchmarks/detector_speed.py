"""CPU time of the detectors alone, with default settings: python -m benchmarks.detector_speed"""

import random
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import orjson

from alerts.smart.detectors import DetectorSettings, Engine, EntityState, Sample

ENGINE = Engine(DetectorSettings())


def steady_feed(count: int) -> list[Sample]:
    start, gauss = datetime(2027, 1, 1, tzinfo=UTC), random.Random(1).gauss
    return [
        Sample(start + timedelta(minutes=index), round(gauss(1000, 50)), gauss(800, 50), 90_210, 90_198)
        for index in range(count)
    ]


def in_one_call(samples: list[Sample], now: datetime) -> bytes:
    state: EntityState = {}
    ENGINE.judge(state, samples, now)
    return orjson.dumps(state)


def one_by_one(samples: list[Sample], now: datetime) -> bytes:
    stored = b"{}"
    for sample in samples:
        state = orjson.loads(stored)
        ENGINE.judge(state, [sample], now)
        stored = orjson.dumps(state)
    return stored


def report(name: str, work: Callable[[list[Sample], datetime], bytes], count: int) -> None:
    samples, now, timings = steady_feed(count), datetime(2028, 1, 1, tzinfo=UTC), []
    for _ in range(3):
        began = time.process_time()
        stored = work(samples, now)
        timings.append(time.process_time() - began)
    print(f"| {name} | {count:,} | {min(timings) / count * 1e6:.1f} | {len(stored)} |")


if __name__ == "__main__":
    print("| Work | Samples | µs a sample | State, bytes |\n|---|--:|--:|--:|")
    report("In one call", in_one_call, 10_000)
    report("In one call", in_one_call, 100_000)
    report("One by one, state read from and written to JSON", one_by_one, 10_000)
