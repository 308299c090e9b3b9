"""Print the workflows and schedules of a crontab, as configuration for `tocsin apply`."""

from __future__ import annotations

import json
import re
import sys
from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from zoneinfo import available_timezones

from config.client.crontab.lines import CrontabError, read_jobs
from config.client.crontab.workflows import Workflow, workflows_of
from config.client.failure import CommandFailedError

USUAL_GRACE_MINUTES = 15


def parser() -> ArgumentParser:
    parser = ArgumentParser(prog="tocsin import_crontab", description=__doc__)
    parser.add_argument("file", metavar="FILE", help="a crontab, or - as in `crontab -l | ... -`")
    parser.add_argument("--timezone", help="cron's zone, where no CRON_TZ is set (default: this machine's)")
    parser.add_argument(
        "--system",
        action=BooleanOptionalAction,
        help="lines have a user before the command; unless given, the path and the lines decide",
    )
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_args(arguments)
    if options.timezone and options.timezone not in (available_timezones() or [options.timezone]):
        raise CommandFailedError(f'--timezone: "{options.timezone}" is no time zone, such as Europe/Rome.')
    path, zone = Path(options.file), options.timezone or _local_zone()
    name = "Standard input" if options.file == "-" else options.file
    if options.system is None and (path == Path("/etc/crontab") or path.absolute().parent.name == "cron.d"):
        options.system = True
    try:
        content = sys.stdin.buffer.read() if options.file == "-" else path.read_bytes()
        jobs = read_jobs(content.decode("utf-8-sig", errors="replace"), options.system)
        workflows, notes = workflows_of(jobs, zone)
    except OSError as error:
        raise CommandFailedError(f"{name} cannot be read: {error.strerror}.") from None
    except CrontabError as error:
        raise CommandFailedError(f"{name}, {error}") from None

    if not jobs:
        notes.append("The crontab has no jobs.")
    if not options.timezone and any(not job.variables.get("CRON_TZ") for job in jobs):
        notes.append(f"Without CRON_TZ, times are in {zone}. If cron's zone differs, give --timezone.")
    if not all(workflow.reports for workflow in workflows):
        notes.append("A job that does not report is taken to have missed its runs: see the comments.")
    print("workflows:" if workflows else "workflows: []")
    for workflow in workflows:
        print("\n".join(_entry(workflow)))
    for note in notes:
        print(note, file=sys.stderr)
    return 0


def _entry(workflow: Workflow) -> Iterator[str]:
    name, source, environment = workflow.identity
    lines = f"Line{'s' * (len(workflow.lines) > 1)} {', '.join(map(str, workflow.lines))}"
    advice = "" if workflow.reports else f": put `tocsin run {name} --` before the command, or ping this name"
    yield f"  # {lines}{advice}"
    yield f"  - name: {_quoted(name)}"
    keys = {
        "source": source,
        "environment": environment,
        "schedule": str(workflow.times),
        "timezone": workflow.zone,
        "grace": f"{USUAL_GRACE_MINUTES + workflow.times.delay}m" if workflow.times.delay else "",
    }
    yield from (f"    {key}: {_quoted(value)}" for key, value in keys.items() if value)


def _quoted(text: str) -> str:
    is_plain = re.fullmatch(r"(?!(?i:null|true|false|yes|no|on|off)\Z)[A-Za-z][\w/-]*", text)
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _local_zone() -> str:
    """The machine's, since cron does not see the TZ of whoever runs this."""
    zone = str(Path("/etc/localtime").resolve()).partition("/zoneinfo/")[2]
    with suppress(OSError):
        zone = zone or Path("/etc/timezone").read_text().strip()
    return "UTC" if zone in ("", "Etc/UTC") else zone.removeprefix("posix/")
