import os
import pty
import subprocess
import termios
from datetime import UTC, datetime
from io import StringIO
from unittest.mock import Mock

import pytest
from django.core.management import CommandError, call_command
from django.db import OperationalError

from alerts.facts.backlog.models import Backlog
from alerts.facts.workflows.store import store_runs
from alerts.intake.files import importing
from tests.support.exports import github_run, json_lines
from tests.support.instance import TOCSIN, Instance
from tests.support.sources import alerts, runs

HEADER = "workflow,run_id,status,started_at,ended_at,notes\n"


@pytest.fixture
def load(transactional_db, tmp_path, clock, monkeypatch):
    monkeypatch.setattr(importing, "ROWS_AT_ONCE", 2)

    def run_command(text, *options):
        (path := tmp_path / "runs.csv").write_text(text)
        output = StringIO()
        call_command("import_runs", str(path), *options, stdout=output, stderr=output)
        return output.getvalue().partition("\n")[2].replace(str(path), path.name)  # after "Acting on"

    return run_command


def test_history_is_stored_and_only_the_last_day_alerts(load):
    text = (
        HEADER
        + "a,1,failed,,2026-12-05 10:00,\na,2,success,,2026-12-06 10:00,\nb,1,Error,,2027-01-04 10:00,\n"
    )
    for _ in range(2):
        output = load(text, "--timezone", "Europe/Rome")
    assert output == "runs.csv: ignored columns: 'notes'\nImported 3 runs from runs.csv.\n"
    assert len(runs("id")) == 3
    assert alerts("title", "occurred_at") == [("b failed", datetime(2027, 1, 4, 9, tzinfo=UTC))]
    assert not Backlog.objects.exists()


def test_an_old_run_without_an_end_neither_alerts_nor_resolves(load):
    output = load(HEADER + "a,1,failed,2026-12-05 10:00,,\nb,1,failed,,,\nb,0,success,2026-12-05 10:00,,\n")
    assert alerts() == [("b failed", "open")]
    assert "2 runs over a day old had no end" in output
    assert "1 run had no time at all" in output


def test_githubs_failures_are_failures_at_their_own_times(load):
    load(json_lines(github_run(3, None), github_run(2, "failure"), github_run(1, "success")))
    assert sorted(runs("asset__name", "run_id", "status", "ended_at")) == [
        ("Nightly", "1", "successful", datetime(2026, 12, 1, 2, 9, tzinfo=UTC)),
        ("Nightly", "2", "failed", datetime(2026, 12, 2, 2, 9, tzinfo=UTC)),
        ("Nightly", "3", "running", None),
    ]
    assert alerts() == []


def test_columns_and_words_can_be_given_their_meaning(load):
    text = "Flow,Nr,Ausgang,Tag,Zeit\na,1,Fehler!,2027-01-04,10:30\n"
    columns = ["workflow=flow", "run_id=Nr", "status=Ausgang", "ended_at=Tag+Zeit"]
    load(text, *(f"--column={column}" for column in columns), "--status", "fehler=failed")
    assert alerts("title", "occurred_at") == [("a failed", datetime(2027, 1, 4, 10, 30, tzinfo=UTC))]
    for wrong in ("--column=flow=a", "--column=workflow", "--status=failed", "--status=a=b"):
        with pytest.raises(CommandError, match=r"argument --(column|status)"):
            load(text, wrong)


def test_json_lines(load):
    load('{"workflow": "a", "run_id": 7, "status": "failed", "source": "cron", "error": "cut\\ud83d"}\n')
    assert runs("asset__source", "run_id", "error") == [("cron", "7", "cut")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,9,exploded,,,", "status: 'exploded' is not one of"),
        ("a,9,failed,,soon,", "ended_at: "),
        (",9,ok,,,", "workflow"),
    ],
)
def test_a_broken_row_is_named_and_nothing_is_stored(load, row, cause):
    with pytest.raises(CommandError, match=rf"(?s)runs.csv, line 8: {cause}.*Nothing was stored"):
        load(HEADER + "".join(f"a,{number},failed,,,\n" for number in range(5)) + f"\n{row}\n")
    assert runs("id") == []


@pytest.mark.parametrize(
    ("fault", "cause"), [(KeyboardInterrupt(), "Interrupted"), (OSError(28, "No space"), "No space.*TMPDIR.")]
)
def test_a_check_that_is_cut_short_says_why(load, monkeypatch, fault, cause):
    monkeypatch.setattr(importing, "_values_of", Mock(side_effect=fault))
    with pytest.raises(CommandError, match=f"{cause}. Nothing was stored"):
        load(HEADER + "a,1,ok,,,\n")


def test_a_database_that_fails_midway_says_how_far_it_came(load, monkeypatch):
    def store_until_full(reports, **options):
        if reports[0].run_id == "6":
            raise OperationalError("disk full")
        store_runs(reports, **options)

    monkeypatch.setattr(importing, "store_runs", store_until_full)
    with pytest.raises(CommandError, match="disk full\nAt least 6 of 7 rows were stored"):
        load(HEADER + "".join(f"a,{number},ok,,,\n" for number in range(7)))
    assert len(runs("id")) == 6


def test_rows_without_times_keep_their_order_while_they_are_stored_and_judged_side_by_side(load, monkeypatch):
    monkeypatch.setattr(importing, "JUDGE_AT", dict.fromkeys(importing.JUDGE_AT, 4))
    rows = [f"{name},{n},{status},,,\n" for name in "abcde" for n, status in enumerate(["ok", "fail"] * 2)]
    load(HEADER + "".join(rows))
    assert sorted(alerts()) == [
        (f"{name} failed", state) for name in "abcde" for state in ("open", "resolved")
    ]


def test_a_terminal_shows_progress_and_a_pipe_can_be_the_file(tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    process = subprocess.Popen(
        [*TOCSIN, "import_runs", "/dev/stdin"],
        env=Instance(tmp_path).migrated().environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=terminal,
    )
    os.close(terminal)
    with process, os.fdopen(screen, "rb", buffering=0) as shown:
        seen = b""
        while b"Checking [" not in seen:  # it waits for the pipe, so the work is long enough for a bar
            seen += shown.read(65536)
        output, _ = process.communicate(b"workflow,run_id,status\na,1,ok\n")
    assert output == b"Imported 1 run from /dev/stdin.\n"


def test_a_partition_is_recovered_only_by_its_own_row(load):
    load("workflow,run_id,status,partition\na,1,failed,mon\na,2,failed,tue\na,3,success,tue\n")
    assert sorted(alerts("run__partition", "state")) == [("mon", "open"), ("tue", "resolved")]
