"""Run a command and report its start, its end and its last error lines."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread
from typing import TYPE_CHECKING, Any

from config.client.job import Job, JobEnding
from config.client.signals import die_of
from config.client.words import ENVIRONMENT_HELP, WHERE_TO, say

if TYPE_CHECKING:
    from config.client.reporter import ReportSender

ROUTE = "/api/v1/runs"
# Repeated, or with commas. An empty one, such as an unset variable, must not cost the run its report.
_MANY: dict[str, Any] = {
    "action": "extend",
    "type": lambda text: [name for name in map(str.strip, text.split(",")) if name],
}


def main(arguments: list[str]) -> int:
    fields, command = parse(arguments)
    job = Job(command)
    fields.setdefault("run_id", f"{job.started_at:%Y-%m-%dT%H:%M:%SZ}-{os.urandom(4).hex()}")
    reporting = Reporting({**fields, "started_at": job.started_at.isoformat()})
    reporting.start()
    outcome = job.wait()
    if outcome.unprinted:
        say(outcome.error.partition("\n")[0])
    reporting.finish(outcome)
    if outcome.returncode < 0:
        die_of(-outcome.returncode)
        return 128 - outcome.returncode  # process 1 of a container survives its own signals
    return outcome.returncode


class Reporting(Thread):
    """Loads the HTTP library and reports the start while the job is already running."""

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(daemon=True)
        self._fields = fields
        self._reporter: ReportSender | None = None

    def run(self) -> None:
        with sparing_the_job():
            from socket import gethostname

            from config.client.environment import environment_field
            from config.client.reporter import ReportSender
            from config.client.server import Report

            self._fields |= {"host": gethostname(), **environment_field(self._fields.get("environment"))}
            self._reporter = ReportSender.from_environment()
            self._reporter.announce(Report.of(ROUTE, {**self._fields, "status": "running"}))

    def finish(self, outcome: JobEnding) -> None:
        self.join()
        if self._reporter is None:
            return
        with sparing_the_job():
            from config.client.server import Report

            fields = {**self._fields, "status": outcome.status, "ended_at": outcome.ended_at.isoformat()}
            if outcome.error:
                fields["error"] = outcome.error
            if problem := self._reporter.deliver([Report.of(ROUTE, fields)]):
                say(problem)


@contextmanager
def sparing_the_job() -> Iterator[None]:
    """Whatever goes wrong in reporting, the job keeps its exit status."""
    try:
        yield
    except Exception as error:
        say(f"The run could not be reported: {error!r}")


def parse(arguments: list[str]) -> tuple[dict[str, object], list[str]]:
    """The report's fields, and the command."""
    parser = argparse.ArgumentParser(
        prog="tocsin run",
        usage="%(prog)s [options] WORKFLOW -- COMMAND...",
        description=__doc__,
        epilog=WHERE_TO,
    )
    parser.add_argument("workflow", metavar="WORKFLOW", help="the workflow's name; its first run creates it")
    parser.add_argument("--source", help="the system that the workflow belongs to (default: default)")
    parser.add_argument("--environment", help=ENVIRONMENT_HELP)
    parser.add_argument("--owner", dest="owners", metavar="OWNER", **_MANY, help="an email address or a team")
    parser.add_argument("--tag", dest="tags", metavar="TAG", **_MANY, help="for rules and mutes to choose by")
    parser.add_argument(
        "--severity",
        type=str.lower,
        choices=["critical", "warning", "info"],
        help="of its failed and missed runs (default: as it is set, or critical)",
    )
    parser.add_argument("--run-id", help="names this run (default: its start time and a random suffix)")
    parser.add_argument("--attempt", type=int, help="which try of that run this is (default: 1)")
    parser.add_argument("--partition", help="such as a day; only that partition's success recovers it")
    parser.add_argument("--metadata-id", help="your own reference, shown in alerts")
    parser.add_argument("--url", help="a link to this run or its log, shown in alerts")
    split = arguments.index("--") if "--" in arguments else len(arguments)
    options, unknown = parser.parse_known_args(arguments[:split])
    if not (command := arguments[split + 1 :]):
        parser.error("put the command after --, as in: tocsin run backup -- ./backup.sh")
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if not options.workflow.strip():
        parser.error("the workflow's name is empty")
    return {name: value for name, value in vars(options).items() if value not in (None, "", [])}, command
