"""What can go wrong under Tocsin. Each fault is over when its `strike` returns."""

import os
import shutil
import signal
import subprocess
import time
import zlib
from collections.abc import Callable
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from functools import partial
from itertools import cycle
from typing import NamedTuple

import psutil
import redis

from tests.support.chaos.stacks import DATABASE_TIMEOUT_SECONDS, WORKERS, Production
from tests.support.programs import wait_until

OUTAGE_SECONDS = 1.5
JUMPS = (timedelta(hours=5), timedelta(days=2), timedelta(seconds=25))
_PAST_EVERY_LEASE = timedelta(seconds=35)
_SWEEP_SECONDS = 2.5  # by when every worker has looked for work

# What a process is made to wait for, so that it is frozen as it gets it.
_ALERTS_LOCK = f"SELECT pg_advisory_xact_lock({zlib.crc32(b'alerts')})"
_WEB_TABLES = "LOCK TABLE intake_backlog, uptime_uptime IN SHARE MODE"
_WAITING = "SELECT application_name FROM pg_stat_activity WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"
_HOLDING = """
    SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND objid = %s
"""


class Fault(NamedTuple):
    name: str
    strike: Callable[[], object]


def faults_of(stack):
    """One of each kind that can befall this stack. It says which this machine does not permit."""
    own = _of_production(stack) if isinstance(stack, Production) else _of_embedded(stack)
    return [
        *(Fault(f"kill {name}", partial(stack.instance.kill, name)) for name in stack.starters),
        Fault("freeze", _in_turn(partial(_freeze, stack), stack.starters)),
        Fault("clock ahead and back", _in_turn(partial(_jump, stack), JUMPS)),
        Fault("clock behind and back", _in_turn(partial(_jump, stack), [-jump for jump in JUMPS])),
        *own,
    ]


def draw(faults, count, rng):
    """Like cards from a deck, so that even a short run meets every kind."""
    deck = []
    for _ in range(count):
        deck = deck or rng.sample(faults, len(faults))
        yield deck.pop()


def _of_production(stack):
    yield Fault("flush Redis", lambda: redis.Redis.from_url(stack.redis.url).flushall())
    yield Fault("Redis away for an hour", partial(_take_redis_away, stack))
    yield Fault("beat away for an hour", partial(_take_beat_away, stack))
    yield Fault("crash PostgreSQL", partial(_crash_postgresql, stack))
    yield Fault("promote the standby", stack.postgres.fail_over)
    yield Fault("read-only database", partial(_make_postgresql_read_only, stack))
    yield Fault("freeze a worker past its leases", _in_turn(partial(_freeze_past_leases, stack), WORKERS))
    yield Fault("freeze a worker with a lock", _in_turn(partial(_freeze_with_lock, stack), WORKERS))
    yield Fault("freeze web in a transaction", partial(_freeze_in_transaction, stack))
    if stack.network.is_own:
        yield Fault("partition", _in_turn(partial(_cut_off, stack), [WORKERS, WORKERS[:1], WORKERS[1:]]))
    else:
        print("The partition is left out: it needs `ip`, `tc` and the right to make a network namespace.")


def _of_embedded(stack):
    yield Fault("full disk", partial(_fill_disk, stack))
    yield Fault("freeze past its leases", partial(_freeze_past_leases, stack, "web"))
    if shutil.which("chattr") and _change_attribute("+i", stack.database_file):
        _change_attribute("-i", stack.database_file)
        yield Fault("read-only database", partial(_make_sqlite_read_only, stack))
    else:
        print("The read-only database is left out: it needs `chattr` and the right to make a file immutable.")


def _in_turn(strike, targets):
    upcoming = cycle(list(targets))
    return lambda: strike(next(upcoming))


# Processes


@contextmanager
def _frozen(stack, name):
    group = stack.instance.processes[name].pid
    os.killpg(group, signal.SIGSTOP)
    try:
        yield
    finally:
        os.killpg(group, signal.SIGCONT)


def stall_workers(stack, report):
    """All of them for ten minutes, with a failure waiting, which /healthz must not call ok."""
    with ExitStack() as frozen:
        for name in WORKERS:
            frozen.enter_context(_frozen(stack, name))
        report()
        stack.clock.move(timedelta(minutes=10))
        time.sleep(4 * OUTAGE_SECONDS)


def _freeze(stack, name):
    with _frozen(stack, name):
        time.sleep(OUTAGE_SECONDS)


def _freeze_past_leases(stack, name):
    """If it can be caught sending. Another takes its messages over, and after a second step sends them."""
    _give_a_chance(lambda: stack.execute("SELECT 1 FROM deliveries_envelope WHERE state = 'sending'"), 2)
    with _frozen(stack, name):
        for _ in range(2):
            stack.clock.move(_PAST_EVERY_LEASE)
            time.sleep(_SWEEP_SECONDS if isinstance(stack, Production) else 0)


def _freeze_with_lock(stack, name):
    """Until the others have taken the lock from it."""
    with _frozen_as_it_gets(stack, name, _ALERTS_LOCK):
        holders = partial(stack.postgres.execute, _HOLDING, zlib.crc32(b"alerts"))
        wait_until(lambda: not _has_session(stack, name, holders()), f"the end of {name}'s lock")


def _freeze_in_transaction(stack):
    with _frozen_as_it_gets(stack, "web", _WEB_TABLES):
        time.sleep(OUTAGE_SECONDS)


@contextmanager
def _frozen_as_it_gets(stack, name, lock):
    with stack.postgres.connect() as holder:
        holder.execute(f"BEGIN; {lock}")

        def waiting():
            holder.execute("SELECT pg_stat_clear_snapshot()")
            return holder.execute(_WAITING).fetchall()

        _give_a_chance(lambda: _has_session(stack, name, waiting()), 10)
        with _frozen(stack, name):
            holder.execute("COMMIT")
            yield


def _has_session(stack, name, sessions):
    process = psutil.Process(stack.instance.processes[name].pid)
    endings = tuple(f":{each.pid}" for each in [process, *process.children()])
    return any(session.endswith(endings) for (session,) in sessions)


def _give_a_chance(condition, seconds):
    """A process that was killed just before may still be starting. The fault then strikes as it is."""
    with suppress(AssertionError):
        wait_until(condition, timeout=seconds)


def _take_redis_away(stack):
    stack.redis.stop()
    _pass_an_hour(stack)
    stack.redis.start()


def _take_beat_away(stack):
    stack.instance.kill("beat")
    _pass_an_hour(stack)


# Time


def _pass_an_hour(stack):
    for _ in range(2):
        stack.clock.move(timedelta(minutes=30))
        time.sleep(OUTAGE_SECONDS)


def _jump(stack, by):
    stack.clock.move(by)
    time.sleep(_SWEEP_SECONDS)
    stack.clock.move(-by)


# Databases


def _crash_postgresql(stack):
    stack.postgres.primary.stop()
    time.sleep(OUTAGE_SECONDS)
    stack.postgres.restart_primary()


def _cut_off(stack, workers):
    """For so long that both ends give their connections up, and neither hears that the other has."""
    with stack.network.losing(*map(stack.database_addresses.get, workers)):
        time.sleep(DATABASE_TIMEOUT_SECONDS + OUTAGE_SECONDS)


def _make_postgresql_read_only(stack):
    for value, seconds in (("on", OUTAGE_SECONDS), ("DEFAULT", 0)):
        stack.postgres.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
        stack.postgres.execute("SELECT pg_reload_conf()")
        time.sleep(seconds)


def _make_sqlite_read_only(stack):
    """The mode of a file stops neither root nor a process that has it open."""
    files = [stack.database_file, *stack.instance.home.glob("*-wal")]
    try:
        _change_attribute("+i", *files)
        time.sleep(OUTAGE_SECONDS)
    finally:
        _change_attribute("-i", *files)


def _change_attribute(change, *files):
    return subprocess.run(["chattr", change, *files], capture_output=True).returncode == 0


def _fill_disk(stack):
    server = stack.instance.processes["web"]
    process = psutil.Process(server.pid)
    unlimited = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, unlimited[1]))
    time.sleep(OUTAGE_SECONDS)
    if server.poll() is None:
        process.rlimit(psutil.RLIMIT_FSIZE, unlimited)
