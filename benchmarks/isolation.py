"""Whether reports and an unrelated failure get through while each big job runs.

The jobs follow each other on one installation. Each makes ready what it needs, and returns the work to probe.
"""

import gzip
import json
import random
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from statistics import median

from benchmarks import storms
from benchmarks.files import write_configuration, write_history
from benchmarks.forms import RULE_FOR_EVERY_RUN, Forms
from benchmarks.measure import Bench, Figure, Table, ours
from benchmarks.probe import Probe
from benchmarks.systems import Setup
from benchmarks.systems.tocsin import Embedded
from benchmarks.workloads import delivery, runs, wait_for

Work = Callable[[], object]


@dataclass
class Stage:
    bench: Bench
    system: Embedded
    has_history: bool = False

    @property
    def history_rows(self) -> int:
        return self.bench.sized(200_000)

    @cached_property
    def history_file(self) -> Path:
        write_history(path := self.system.folder / "runs.csv", self.history_rows)
        return path

    def command(self, *arguments: object) -> Work:
        return partial(self.system.instance.command, *arguments)

    def configuration_file(self, edition: int) -> Path:
        write_configuration(path := self.system.folder / "large.yaml", self.bench.sized(20_000), edition)
        return path

    def applying(self, edition: int) -> Work:
        return self.command("apply", self.configuration_file(edition))

    def sending(self, edition: int, **options: bool) -> Work:
        body = {"text": self.configuration_file(edition).read_text(), **options}
        return partial(self.system.instance.api, "configuration", body)

    def import_history(self) -> None:
        if not self.has_history:
            self.system.instance.command("import_runs", self.history_file)
            wait_for(self.system.is_settled)
            self.has_history = True


def nothing(stage: Stage) -> Work:
    """To compare the rest with."""
    return partial(time.sleep, 2)


def storm(stage: Stage) -> Work:
    bench = stage.bench
    failures = runs(random.Random(bench.seed), bench.sized(10_000), range(bench.sized(1_000)), 1)
    return partial(delivery, stage.system, bench.receiver, failures)


def importing(stage: Stage) -> Work:
    stage.history_file.stat()
    return stage.import_history


def upload(stage: Stage) -> Work:
    """An import that a client sends, and so one that a web process does."""
    instance, rows = stage.system.instance, stage.bench.sized(50_000)
    write_history(path := stage.system.folder / "upload.csv", rows)
    body = gzip.compress(path.read_bytes().replace(b"load_", b"sent_"))

    def send() -> None:
        headers = {"Content-Encoding": "gzip", "Content-Type": "application/octet-stream"}
        url = f"{instance.url}/api/v1/commands/import_runs"
        answer = instance.session.post(url, body, params={"file": path.name}, headers=headers)
        if json.loads(answer.text.splitlines()[-1]) != {"exit": 0}:
            raise RuntimeError(answer.text[-500:])

    return send


def backtest(stage: Stage) -> Work:
    stage.import_history()
    return partial(Forms(stage.bench, stage.system.instance).backtest, "rule/?whole", RULE_FOR_EVERY_RUN)


def backup(stage: Stage) -> Work:
    stage.import_history()
    return stage.command("backup", stage.system.folder / "tocsin.backup")


def retention(stage: Stage) -> Work:
    stage.import_history()
    system = stage.system
    stage.bench.inside(system.instance, "ageing.age", prefix="load_", days=100)
    before = system.count("workflows_run")
    task = "django_celery_beat_periodictask WHERE task = 'tocsin.prune'"

    def prune() -> None:
        stage.bench.inside(system.instance, "ageing.ask_for_retention")
        while system.count(f"system_turn WHERE task_id IN (SELECT id FROM {task})"):
            time.sleep(0.2)
        if (pruned := before - system.count("workflows_run")) < stage.history_rows / 2:
            raise RuntimeError(f"Only {pruned} runs were pruned")

    return prune


def apply(stage: Stage) -> Work:
    return stage.applying(0)


def apply_unchanged(stage: Stage) -> Work:
    """It is sent, like the dry run, and so a web process does it."""
    return stage.sending(0)


def apply_dry_run(stage: Stage) -> Work:
    return stage.sending(1, dry_run=True)


def apply_all_changed(stage: Stage) -> Work:
    return stage.applying(1)


def apply_pruning(stage: Stage) -> Work:
    """It leaves no workflow a channel, so later jobs bring their own."""
    (path := stage.system.folder / "nothing.yaml").write_text("workflows: []")
    return stage.command("apply", path, "--prune")


JOBS: list[Callable[[Stage], Work]] = [
    nothing,
    storm,
    importing,
    upload,
    backtest,
    backup,
    retention,
    apply,
    apply_unchanged,
    apply_dry_run,
    apply_all_changed,
    storms.huge_storm,
    apply_pruning,
    *storms.JOBS,
]


def answer_during(job: Callable[[Stage], Work]) -> str:
    return f"The worst answer to a report during `{job.__name__}`, s"


def delay_during(job: Callable[[Stage], Work]) -> str:
    return f"The worst delay of an unrelated failure during `{job.__name__}`, s"


@ours
def isolation(bench: Bench, kind: type[Embedded]) -> Iterator[Figure | Table]:
    jobs = [job for job in JOBS if re.search(bench.only, job.__name__)]
    if not jobs:
        return
    probe, failed = Probe(), []
    setup = Setup(bench.webhooks(bench.sized(1_000), bench.sized(200)), extra=probe.configuration())
    rows = [["Job", "Took, s", "Reports", "Median answer, ms", "Unrelated failures", "Median delay, ms"]]
    with kind(bench.postgres, setup) as system:
        stage = Stage(bench, system)
        probe.during(system, lambda: None)  # a worker takes longer to start than the server
        for job in jobs:
            try:
                work, began = job(stage), time.monotonic()
                answers, delays = probe.during(system, work)
            except Exception as error:  # the other jobs' figures are still worth having
                print(f"{kind.name}: `{job.__name__}` failed: {error!r}", file=sys.stderr)
                failed.append(error)
                continue
            yield Figure(answer_during(job), [max(answers)], higher_is_better=False)
            yield Figure(delay_during(job), [max(delays)], higher_is_better=False)
            counts = [n for times in (answers, delays) for n in (len(times), 1e3 * median(times))]
            rows.append([f"`{job.__name__}`", *(f"{n:,.0f}" for n in (time.monotonic() - began, *counts))])
    yield Table(f"Isolation: {kind.name}", rows)
    if failed:
        raise ExceptionGroup("Jobs failed", failed)
