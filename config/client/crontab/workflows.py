"""From a crontab's jobs to workflows, each with one schedule."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import count
from zoneinfo import available_timezones

from config.client.crontab.lines import CrontabError, Job
from config.client.crontab.names import Identity, name_of, reported_as
from config.client.crontab.times import NoScheduleError, Times, read_times


@dataclass
class Workflow:
    identity: Identity
    reports: bool  # its line pings, or uses `tocsin run`
    times: Times
    zone: str
    lines: list[int] = field(default_factory=list)

    def take(self, times: Times, zone: str) -> bool:
        """Widens the schedule to these times too, if one expression can say both."""
        joined = self.times.joined(times) if zone == self.zone else None
        self.times = joined or self.times
        return joined is not None


def workflows_of(jobs: list[Job], default_zone: str) -> tuple[list[Workflow], list[str]]:
    """And a note on each line whose runs will not be expected."""
    reported = {job.line: reported_as(job.command, job.variables) for job in jobs}
    taken = {identity.name for identity in reported.values() if identity}
    zones = available_timezones()
    by_job: dict[object, list[Workflow]] = {}
    notes = []
    for job in jobs:
        try:
            times, zone = _times(job), _zone(job, zones) or default_zone
        except NoScheduleError as reason:
            notes.append(f"Line {job.line} is left out: {reason}.")
            continue
        identity = reported[job.line]
        same = by_job.setdefault(identity or (job.user, job.command), [])
        workflow = next((one for one in same if one.take(times, zone)), None)
        if not workflow and identity and same:
            first = same[0].lines[0]
            notes.append(f"Line {job.line} is left out: its workflow has the schedule of line {first}.")
            continue
        if not workflow:
            named = identity or Identity(_free_name(name_of(job.command), taken))
            same.append(workflow := Workflow(named, identity is not None, times, zone))
        workflow.lines.append(job.line)
    return sorted((one for same in by_job.values() for one in same), key=lambda one: one.lines), notes


def _times(job: Job) -> Times:
    try:
        times = read_times(job.times)
    except ValueError as error:
        raise CrontabError(job.line, error) from None
    delay = job.variables.get("RANDOM_DELAY", "")
    return times._replace(delay=times.delay + int(delay)) if delay.isdecimal() and len(delay) < 5 else times


def _zone(job: Job, known: set[str]) -> str:
    """TZ is only passed to the command, and moves no start."""
    zone = job.variables.get("CRON_TZ", "").removeprefix(":")
    if zone and known and zone not in known:  # a small image may have no list of zones
        raise CrontabError(job.line, "the CRON_TZ above it is no time zone, such as Europe/Rome")
    return zone


def _free_name(wanted: str, taken: set[str]) -> str:
    names = (wanted if number == 1 else f"{wanted}_{number}" for number in count(1))
    name = next(name for name in names if name not in taken)
    taken.add(name)
    return name
