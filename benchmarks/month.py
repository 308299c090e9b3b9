"""A seeded month of a data team, in which every failed run is known to belong to one problem."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import log
from typing import NamedTuple

HOUR, DAY = 60, 24 * 60  # all times are minutes from the start
SQUAD = 50  # jobs
LAYERS = {"ingest": 0.25, "model": 0.4, "mart": 0.35}
PERIODS = {15: 0.1, HOUR: 0.3, 6 * HOUR: 0.15, DAY: 0.45}  # but no job runs more often than its main input
OWN_SQUAD = 0.8  # of a job's inputs
HOSTS = ("orders-db", "crm-db", "warehouse", "lake")
# In 30 days of 400 jobs. A pair of look-alikes is two problems.
MIX = {"one-off": 60, "stuck": 24, "flapping": 8, "backfill": 4, "outage": 4, "source": 16, "look-alike": 10}
NEEDS_FRESH_INPUT = 0.7  # the other jobs succeed on stale data
OWN_ERRORS = (
    "KeyError: 'customer_id'",
    "Task exited with return code 137",
    "Query {n} timed out after 600 s",
    'column "discount" of relation "{job}" does not exist',
    "429 Client Error: Too Many Requests for url: https://{job}.example.com/v1/items?page={n}",
    'duplicate key value violates unique constraint "{job}_pkey"',
    "Deadlock detected: process {n} waits for a lock",
)
LOOK_ALIKES = (
    "PermissionError: [Errno 13] Permission denied: '/data/{job}/part-{n}.csv'",
    "Database Error",
    "Connection refused",
    "Bash command failed. The command returned a non-zero exit code 1.",
    "java.lang.OutOfMemoryError: Java heap space",
    "Access Denied: s3://lake/{job}/part-{n}.parquet",
)
FOLLOWERS_ERRORS = (
    "No rows for the interval {n}",
    "Sensor timed out after {n} s",
    "AssertionError: input is stale",
)
OUTAGE = 'connection to server at "{host}.example.com", port 5432 failed: Connection timed out (pid {{n}})'


@dataclass(eq=False)
class Job:
    name: str
    squad: int
    period: int
    offset: int
    length: int
    host: str
    needs_fresh_input: bool
    inputs: list["Job"]
    consumers: list["Job"] = field(default_factory=list)

    def next_end(self, minute: int) -> int:
        return minute + (self.offset - minute) % self.period


class Run(NamedTuple):
    ends: int
    job: Job
    problem: int | None = None  # its place in `Month.kinds`, if the run fails
    error: str = ""


class _Fault(NamedTuple):
    """The job's runs that end in this time fail, each by this chance."""

    problem: int
    since: int
    until: int
    error: str
    chance: float = 1


class Month:
    def __init__(self, seed: int, jobs: int = 400, days: int = 30) -> None:
        self._chance, self.length = random.Random(seed), days * DAY
        self.jobs = self._make_jobs(jobs)
        self.kinds: list[str] = []
        self._faults = defaultdict[Job, list[_Fault]](list)
        self._extra = defaultdict[Job, list[int]](list)  # the ends of reruns and backfills
        for kind, count in MIX.items():
            for _ in range(max(1, round(count * jobs / 400 * days / 30))):
                self._add(kind, self._chance.randrange(max(DAY, self.length - 2 * DAY)))
        self.runs = sorted((run for job in self.jobs for run in self._runs_of(job)), key=lambda run: run.ends)

    def _make_jobs(self, count: int) -> list[Job]:
        chance, squads = self._chance, max(1, count // SQUAD)
        jobs: list[Job] = []
        above: list[Job] = []
        for layer, share in LAYERS.items():
            made = []
            for number in range(round(count * share)):
                squad, inputs = number % squads, []
                for _ in range(chance.choice([1, 1, 2]) if above else 0):
                    among = (
                        [job for job in above if job.squad == squad] if chance.random() < OWN_SQUAD else above
                    )
                    # A few tables feed many.
                    inputs += chance.choices(among, [1 / rank for rank in range(1, len(among) + 1)])
                [period] = chance.choices(list(PERIODS), list(PERIODS.values()))
                length, offset = chance.randint(1, 8), chance.randrange(period)
                if inputs:
                    period = max(period, inputs[0].period)
                    offset = inputs[0].offset + length + chance.randint(2, 30)
                fresh = chance.random() < NEEDS_FRESH_INPUT
                job = Job(
                    f"{layer}_{number}", squad, period, offset, length, chance.choice(HOSTS), fresh, inputs
                )
                for one in dict.fromkeys(inputs):
                    one.consumers.append(job)
                made.append(job)
            jobs, above = jobs + made, made
        return jobs

    def _add(self, kind: str, at: int) -> None:
        chance, problem = self._chance, len(self.kinds)
        self.kinds.append(kind)
        error = chance.choice(OWN_ERRORS)
        if kind == "one-off":
            self._fail_once(chance.choice(self.jobs), problem, at, error)
        elif kind == "look-alike":
            self.kinds.append(kind)
            error, job = chance.choice(LOOK_ALIKES), chance.choice(self.jobs)
            at = job.next_end(at)
            other = min(
                (one for one in self.jobs if one not in (job, *job.inputs, *job.consumers)),
                key=lambda one: one.next_end(at),
            )
            self._fail_once(job, problem, at, error)
            self._fail_once(other, problem + 1, at, error)
        elif kind == "stuck":
            job = self._often(HOUR)
            at = job.next_end(at)
            forgotten = chance.random() < 1 / 6
            self._fail(
                job, problem, at, at + (chance.randint(DAY, 3 * DAY) if forgotten else self._fixing()), error
            )
        elif kind == "flapping":
            until = at + chance.randint(2 * HOUR, 6 * HOUR)
            self._faults[self._often(15)].append(_Fault(problem, at, until, error, 0.5))
        elif kind == "backfill":
            job = chance.choice(self.jobs)
            self._extra[job] += [at + chance.randrange(HOUR) for _ in range(chance.randint(50, 200))]
            self._fail(job, problem, at, at + HOUR, error)
        elif kind == "outage":
            host, until = chance.choice(HOSTS), at + chance.randint(20, 90)
            for job in self.jobs:
                if job.host == host and job.next_end(at) < until:
                    self._fail(job, problem, at, until + chance.randint(0, 5), OUTAGE.format(host=host))
        else:
            feeding = [job for job in self.jobs if job.consumers and not job.inputs]
            [job] = chance.choices(feeding, [len(job.consumers) for job in feeding])
            at = job.next_end(at)
            self._spread(job, problem, at, at + self._fixing(), error)

    def _often(self, period: int) -> Job:
        period = max(period, min(job.period for job in self.jobs))
        return self._chance.choice([job for job in self.jobs if job.period <= period])

    def _fixing(self) -> int:
        """Three hours at the median, and over eight for one in ten."""
        return 10 + round(self._chance.lognormvariate(log(170), 0.8))

    def _fail_once(self, job: Job, problem: int, at: int, error: str) -> None:
        at = job.next_end(at)
        self._faults[job].append(_Fault(problem, at, at + 1, error))
        if job.period > HOUR:  # nobody waits for its next run
            self._extra[job].append(at + self._chance.randint(20, 120))

    def _fail(self, job: Job, problem: int, since: int, until: int, error: str) -> None:
        """Whoever has fixed it runs it again."""
        self._faults[job].append(_Fault(problem, since, until, error))
        self._extra[job].append(until + job.length)

    def _spread(self, job: Job, problem: int, since: int, until: int, error: str) -> None:
        self._fail(job, problem, since, until, error)
        fixed = until + job.length
        for below in job.consumers:
            first = below.next_end(since + below.length)
            if below.needs_fresh_input and first < fixed:
                error = FOLLOWERS_ERRORS[self.jobs.index(below) % len(FOLLOWERS_ERRORS)]
                self._spread(below, problem, first, fixed + below.length, error)

    def _runs_of(self, job: Job) -> Iterator[Run]:
        faults = sorted(self._faults[job], key=lambda fault: fault.since)
        for ends in sorted([*range(job.next_end(0), self.length, job.period), *self._extra[job]]):
            hit = (
                one for one in faults if one.since <= ends < one.until and self._chance.random() < one.chance
            )
            if fault := next(hit, None):
                error = fault.error.format(job=job.name, n=self._chance.randint(1000, 99_999))
                yield Run(ends, job, fault.problem, error)
            else:
                yield Run(ends, job)
