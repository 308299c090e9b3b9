import json
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.core.management import CommandError
from django.template.defaultfilters import pluralize

from alerts.detection.smart.detectors import Anomaly, Engine, Sample
from alerts.detection.smart.detectors.records import LARGEST_VALUE
from alerts.detection.smart.policy import global_policy
from alerts.intake import files
from config.management.base import DatabaseCommand


class Command(DatabaseCommand):
    help = "Replay files of times and values as throughput, and list the smart alerts that would fire."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", metavar="FILE", help="a CSV file for each entity")
        parser.add_argument("--json", action="store_true", help="print a JSON object for each alert")
        files.add_arguments(parser)

    def handle(self, *args: Any, paths: list[str], **options: Any) -> None:
        settings = global_policy().settings.throughput_only()
        if not (settings.enabled and (settings.throughput_enabled or settings.seasonal_enabled)):
            self.remark("Nothing can fire: the global settings switch the throughput detectors off.")
        unread = []
        for path in paths:
            try:
                samples = list(self.samples(path, files.Options.from_arguments(options)))
            except files.FileError as error:
                unread.append(str(error))
                continue
            if repeats := len(samples) - len({sample.at for sample in samples}):
                self.remark(f"{path}: rows left out for repeating an earlier row's time: {repeats}")
            findings = Engine(settings).replay(samples).findings
            if not options["json"]:
                count = len(findings)
                self.stdout.write(f"{path}: {count} alert{pluralize(count)} in {len(samples):,} rows")
            for finding in findings:
                self.stdout.write(_as_json(path, finding) if options["json"] else _as_text(finding))
        if unread:
            raise CommandError("\n".join(unread))

    def samples(self, path: str, options: files.Options) -> Iterator[Sample]:
        impossible = []
        for line, at, value in files.read_series(path, options, remark=self.remark):
            if 0 <= value <= LARGEST_VALUE:
                yield Sample(at, rows=value)
            else:
                impossible.append(line)
        if impossible:
            self.remark(
                f"{path}: rows left out for a negative or absurd count: {len(impossible)}, "
                f"the first on line {impossible[0]}"
            )

    def remark(self, text: str) -> None:
        self.stderr.write(text, style_func=str)


def _as_json(path: str, finding: Anomaly) -> str:
    told = {"type": finding.type, "severity": finding.severity, "message": finding.message}
    return json.dumps({"file": path, "time": finding.at.isoformat(), **told})


def _as_text(finding: Anomaly) -> str:
    return f"  {finding.at:%Y-%m-%d %H:%M:%S} UTC  {finding.severity}  {finding.type}  {finding.message}"
