"""What can go wrong under Tocsin. Each fault is over when its `strike` returns."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import psutil
import redis

from tests.support.chaos.stacks import Production

OUTAGE_SECONDS = 1.5


class Fault(NamedTuple):
    name: str
    strike: Callable[[], object]


def faults_of(stack):
    """One of each kind that can befall this stack."""
    faults = [Fault(f"kill {name}", partial(stack.instance.kill, name)) for name in stack.starters]
    if not isinstance(stack, Production):
        return [*faults, Fault("full disk", partial(_fill_disk, stack))]
    return [
        *faults,
        Fault("flush Redis", lambda: redis.Redis.from_url(stack.redis.url).flushall()),
        Fault("stop Redis", lambda: _interrupt(stack.redis)),
        Fault("crash PostgreSQL", lambda: _interrupt(stack.postgres)),
    ]


def draw(faults, count, rng):
    """Like cards from a deck, so that even a short run meets every kind."""
    deck = []
    for _ in range(count):
        deck = deck or rng.sample(faults, len(faults))
        yield deck.pop()


def _interrupt(server):
    server.stop()
    time.sleep(OUTAGE_SECONDS)
    server.start()


def _fill_disk(stack):
    server = stack.instance.processes["web"]
    process = psutil.Process(server.pid)
    unlimited = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, unlimited[1]))
    time.sleep(OUTAGE_SECONDS)
    if server.poll() is None:
        process.rlimit(psutil.RLIMIT_FSIZE, unlimited)
