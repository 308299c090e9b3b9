import os
import pty
import re
import select
from datetime import timedelta

import pytest

from alerts.facts.catalog.models import Asset
from config.storage import upgrade_progress
from config.storage.upgrade_progress import UpgradeProgress
from deliveries.db.pages import pages
from tests.support.factories import make_workflow
from tests.support.instance import Instance
from tests.support.programs import wait_until

pytestmark = pytest.mark.one_database


def halfway(look):
    """Look until it finds something, while a step has gone through half of a table."""
    ids = [make_workflow(name).pk for name in "abcd"]
    progress, seen = UpgradeProgress(3), []
    with progress.shown():
        progress.begin_step("catalog.0001_first")
        progress.begin_step("catalog.0002_second")
        for page in pages(Asset.objects.all(), size=2):
            if seen:
                wait_until(look, "the share that is done")
            seen += [row.pk for row in page]
    assert seen == ids


def test_a_log_gets_each_step_and_movement_within_a_long_one(db, caplog, monkeypatch):
    monkeypatch.setattr(upgrade_progress, "LOG_EVERY", timedelta(milliseconds=10))
    halfway(lambda: "Step 2 of 3, catalog.0002_second: 50% of catalog_asset" in caplog.text)
    assert "Step 1 of 3, catalog.0001_first" in caplog.text


def test_a_terminal_gets_one_line_that_is_redrawn(db, caplog, monkeypatch):
    screen, terminal = pty.openpty()
    with (
        os.fdopen(screen, "rb", 0) as shown,
        os.fdopen(terminal, "w") as stderr,
        monkeypatch.context() as patch,
    ):
        patch.setattr("sys.stderr", stderr)
        line = b"\rStep 2 of 3, catalog.0002_second: 50% of catalog_asset 0:"
        halfway(lambda: select.select([shown], [], [], 0)[0] and line in shown.read(4096))
    assert "Step 2" not in caplog.text


def test_a_command_that_migrates_by_itself_counts_the_steps(tmp_path):
    instance = Instance(tmp_path).migrated()
    undone = instance.command("migrate", "retention", "zero").stdout.count("Unapplying")
    said = instance.command("export").stderr
    steps = re.findall(r"Step (\d+) of (\d+), \S+ starting", said)
    assert undone > 1
    assert set(steps) == {(str(number), str(undone)) for number in range(1, undone + 1)}
    assert "Upgraded the database" in said
