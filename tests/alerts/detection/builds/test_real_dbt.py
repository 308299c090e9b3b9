"""A project of three squads, built by the real dbt."""

import os
import shutil
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
import time_machine

from alerts.facts.catalog.models import Asset
from tests.support import dbt as support
from tests.support.builds import broken
from tests.support.factories import deliver, make_channel
from tests.support.programs import find_program
from tests.support.rules import make_rule, make_team

MODELS = {
    "payments": ("finance", "select 1 as id, no_such_column from (select 1)"),
    "revenue": ("finance", "select count(*) as n from {{ ref('payments') }}"),
    "signups": ("growth", "select 1 as id, no_such_column from (select 1)"),
    "orders": ("sales", "select null::int as id"),
}
TESTS = "models: [{name: orders, columns: [{name: id, data_tests: [not_null]}]}]"
PAYMENTS, SIGNUPS = "warehouse.main.payments", "warehouse.main.signups"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "dbt_project.yml").write_text("name: shop\nprofile: shop\n")
    shutil.copy(Path(support.__file__).with_name("dbt_shop") / "profiles.yml", tmp_path)
    (tmp_path / "models/schema.yml").write_text(TESTS)
    for name, (_, sql) in MODELS.items():
        write(tmp_path, name, sql)
    return tmp_path


def write(project, name, sql):
    meta = {"owner": MODELS[name][0], "runbook": f"https://wiki.example.com/{name}"}
    config = f"config(materialized='table', meta={meta})"
    (project / f"models/{name}.sql").write_text(f"{{{{ {config} }}}}\n{sql}")


def dbt_build(project, *arguments, workflow=""):
    environment = {"PATH": os.environ["PATH"], "HOME": str(project), "DO_NOT_TRACK": "1"}
    command = [find_program("dbt"), "build", *arguments]
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    support.report_dbt(project / "target", workflow)


def test_each_squad_hears_of_its_own_and_a_fix_resolves_only_that(db, project, http_receiver):
    own = {"finance": "payments", "growth": "signups", "sales": "orders"}
    for squad in own:
        make_team(squad, channel=make_channel(squad, "slack", pace="immediate", url=http_receiver.url(squad)))
    triggers = [{"build_status": ["failed"]}, {"test_case_status": ["failed"]}]
    make_rule("Owners", ["table", "test_case"], [{"internal": "owners"}], triggers=triggers)

    dbt_build(project, workflow="nightly")
    with time_machine.travel(timedelta(minutes=5, seconds=1)):  # failed tests wait for their window
        deliver()
    for squad, model in own.items():
        [message] = http_receiver.requests_to(squad)
        assert [name for name in own.values() if f"main.{name}" in str(message.json)] == [model]
        assert f"https://wiki.example.com/{model}" in str(message.json)
    to_finance = str(http_receiver.requests_to("finance")[0].json)
    assert "no_such_column" in to_finance
    assert "Skipped because of it: warehouse.main.revenue." in to_finance

    before = broken()
    write(project, "payments", "select 1 as id")
    dbt_build(project, "-s", "payments+")
    assert (before - broken(), len(broken())) == ({PAYMENTS}, 3)

    # The last two end otherwise: one model is deleted, and the test passes.
    (project / "models/signups.sql").unlink()
    write(project, "orders", "select 1 as id")
    dbt_build(project, "-s", "orders", workflow="nightly")
    assert not broken()
    assert [asset.name for asset in Asset.objects.retired()] == [SIGNUPS]
