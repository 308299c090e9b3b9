"""The project in `dbt_shop`, built by the real dbt.

In `warehouse.main`: `orders` fails three tests, `customers` has a test that warns, `payments` is broken and
`revenue` is skipped because of it. The source `warehouse.raw.orders` is stale.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from alerts.intake.dbt.invocation import read_target
from tests.support.programs import find_program
from tests.support.sharing import shared_folder

# Each with the exit status that it must end with.
COMMANDS = {("source", "freshness"): 1, ("build",): 1, ("docs", "generate", "--no-compile"): 0}


@pytest.fixture(scope="session")
def dbt_target(tmp_path_factory):
    """Its target folder, with all four artifacts. Every test shares it, so copy it to change it."""
    return build_once("dbt_shop", COMMANDS, tmp_path_factory)


def build_once(name, commands, tmp_path_factory):
    dbt = find_program("dbt")

    def build(project):
        shutil.copytree(Path(__file__).with_name(name), project, dirs_exist_ok=True)
        environment = {"PATH": os.environ["PATH"], "HOME": str(project), "DO_NOT_TRACK": "1"}
        for command, status in commands.items():
            done = subprocess.run(
                [dbt, *command], cwd=project, env=environment, capture_output=True, text=True
            )
            assert done.returncode == status, done.stdout + done.stderr

    return shared_folder(name, build, tmp_path_factory) / "target"


def copy_artifacts(target, folder):
    for artifact in target.glob("*.json"):
        shutil.copy(artifact, folder)
    return folder


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document, indent=1))


def report_dbt(target, workflow=""):
    """Store and judge what `tocsin report_dbt` would send."""
    from tests.support.factories import report, report_events  # a plugin is loaded before Django

    reports = read_target(target, workflow)
    report_events(*reports.events)
    report(*reports.runs)
    return reports
