"""Run a command and report its start, its end and its last error lines."""

from __future__ import annotations

import argparse
from typing import Any

from config.client.job import Job
from config.client.reporting import Reporting
from config.client.signals import end_as
from config.client.terminal import typed
from config.client.words import ENVIRONMENT_HELP, SEVERITIES, WHERE_TO, help_layout, say

# Repeated, or with commas. An empty one, such as an unset variable, must not cost the run its report.
_MANY: dict[str, Any] = {
    "action": "extend",
    "type": lambda text: [name for name in map(str.strip, text.split(",")) if name],
}


def main(arguments: list[str]) -> int:
    fields, command = parse(arguments)
    job = Job(command)
    reporting = Reporting(fields, job.started_at)
    reporting.start()
    outcome = job.wait()
    if outcome.unprinted:
        say(outcome.error.partition("\n")[0])
    reporting.finish(outcome.status, outcome.ended_at, outcome.error)
    return end_as(outcome.returncode)


def parse(arguments: list[str]) -> tuple[dict[str, object], list[str]]:
    """The report's fields, and the command."""
    parser = argparse.ArgumentParser(
        prog="tocsin run",
        usage="%(prog)s [options] WORKFLOW -- COMMAND...",
        description=__doc__,
        epilog=WHERE_TO,
        formatter_class=help_layout,
    )
    parser.add_argument("workflow", metavar="WORKFLOW", help="the workflow's name; its first run creates it")
    parser.add_argument("--source", help="the system that the workflow belongs to (default: default)")
    parser.add_argument("--environment", help=ENVIRONMENT_HELP)
    parser.add_argument("--owner", dest="owners", metavar="OWNER", **_MANY, help="an email address or a team")
    parser.add_argument("--tag", dest="tags", metavar="TAG", **_MANY, help="for rules and mutes to choose by")
    parser.add_argument(
        "--severity",
        type=str.lower,
        choices=SEVERITIES,
        help="of its failed and missed runs (default: as it is set, or critical)",
    )
    parser.add_argument("--run-id", help="names this run (default: its start time and a random suffix)")
    parser.add_argument("--attempt", type=int, help="which try of that run this is (default: 1)")
    parser.add_argument("--partition", help="such as a day; only that partition's success recovers it")
    parser.add_argument("--metadata-id", help="your own reference, shown in alerts")
    parser.add_argument("--url", help="a link to this run or its log, shown in alerts")
    split = arguments.index("--") if "--" in arguments else len(arguments)
    options, unknown = parser.parse_known_args(list(map(typed, arguments[:split])))
    if not (command := arguments[split + 1 :]):
        parser.error("put the command after --, as in: tocsin run backup -- ./backup.sh")
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if not options.workflow.strip():
        parser.error("the workflow's name is empty")
    return {name: value for name, value in vars(options).items() if value not in (None, "", [])}, command
