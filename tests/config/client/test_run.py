import json
import sys
from pathlib import Path
from socket import gethostname

import pytest

from config.client.run import parse
from tests.support.clients import TOKEN
from tests.support.programs import wait_until


def test_the_start_is_reported_while_the_job_runs_and_the_end_after(start, server):
    options = ["--source", "cron", "--run-id", "7", "--attempt", "2", "--url", "https://example.com/7"]
    process = start("read line", options=[*options, "--partition", "monday"])
    [running] = wait_until(lambda: server.stored.copy())
    assert process.communicate(b"\n") == (b"", b"")

    [end] = server.ends
    named = {
        "workflow": "nightly",
        "source": "cron",
        "run_id": "7",
        "attempt": 2,
        "partition": "monday",
        "host": gethostname(),
        "url": "https://example.com/7",
    }
    assert running == {**named, "status": "running", "started_at": end["started_at"]}
    assert end == {**running, "status": "successful", "ended_at": end["ended_at"]}
    assert end["started_at"] < end["ended_at"]
    assert {(path, headers["Authorization"]) for path, headers, _ in server.requests} == {
        ("/api/v1/runs", f"Bearer {TOKEN}")
    }


def test_a_job_describes_itself(run, server, environment):
    environment["TOCSIN_ENVIRONMENT"] = "ci"
    run("true", options=["--owner", "Finance, a@example.com", "--owner", "", "--tag", "x", "--tag", "y"])
    run("true", options=["--environment", "staging", "--severity", "Warning", "--owner", ""])
    fields = ("environment", "owners", "tags", "severity")
    assert [[end.get(name) for name in fields] for end in server.ends] == [
        ["ci", ["Finance", "a@example.com"], ["x", "y"], None],
        ["staging", None, None, "warning"],
    ]
    assert all("environment" in report for report in server.stored)


def test_a_crash_reports_its_exception(run, server):
    assert run([sys.executable, "-c", "print('loading'); {}['id']"]).returncode == 1
    [end] = server.ends
    assert end["status"] == "failed"
    assert end["error"].startswith("Traceback")
    assert end["error"].endswith("KeyError: 'id'")


@pytest.mark.parametrize(
    ("script", "returncode", "error"),
    [
        ("echo no rows; echo ' ' >&2; exit 3", 3, "no rows"),
        ("exit 4", 4, "Exited with status 4"),
        ("echo step 2 >&2; kill -KILL $$", -9, "Killed by SIGKILL\nstep 2"),
        ("echo bad $TOCSIN_TOKEN >&2; exit 1", 1, "bad [hidden]"),
    ],
)
def test_the_error_is_the_best_there_is(run, server, script, returncode, error):
    assert run(script).returncode == returncode
    assert [(end["status"], end["error"]) for end in server.ends] == [("failed", error)]


def test_credentials_are_masked_before_they_are_cut_or_kept_and_the_output_is_unchanged(
    run, server, environment, tmp_path
):
    environment |= {
        "DB_PASSWORD": "made up/7",
        "APP_KEY": "0123abcd" * 5,
        "TOCSIN_MASK_PATTERNS": r"acme-\d+",
    }
    ordinary = {"A_TOKEN": "short1", "B_SECRET": "warehouse", "C_KEY": "/run/keys/c", "D_KEY_ID": "key-00017"}
    environment |= ordinary
    key = "echo -----BEGIN PRIVATE KEY-----; yes $(printf %064d 7) | head -60"
    server.refuse(422)
    result = run(
        f"{key}; echo : $DB_PASSWORD made+up%2F7 $APP_KEY acme-17 {' '.join(ordinary.values())}; false"
    )

    assert b": made up/7 made+up%2F7 0123abcd" in result.stdout
    error = "-----BEGIN PRIVATE KEY-----\n[hidden]\n: " + "[hidden] " * 4 + " ".join(ordinary.values())
    assert server.requests[-1][2]["error"] == error
    [kept] = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert json.dumps(error) in kept.read_text()


def test_a_bad_pattern_spoils_neither_the_job_nor_the_report(run, server, environment):
    environment["TOCSIN_MASK_PATTERNS"] = "(a"
    result = run("echo password=hunter; exit 3")
    assert (result.returncode, server.ends[0]["error"]) == (3, "password=[hidden]")
    assert b"TOCSIN_MASK_PATTERNS is ignored: pattern 1" in result.stderr


@pytest.mark.parametrize(
    ("mode", "returncode", "cause"),
    [(None, 127, "command not found"), (0o644, 126, "Permission denied"), (0o755, 127, "the interpreter")],
)
def test_a_command_that_cannot_start_is_a_failed_run(run, server, tmp_path, mode, returncode, cause):
    if mode:
        (tmp_path / "job").write_text("#!/bin/sh\r\n")
        (tmp_path / "job").chmod(mode)
    result = run(["./job"])
    [end] = server.ends
    assert (result.returncode, end["status"]) == (returncode, "failed")
    assert end["error"].startswith(f"Cannot start ./job: {cause}")
    assert result.stderr.decode() == f"tocsin: {end['error']}\n"


def test_a_script_without_a_first_line_runs_as_in_a_shell(run, tmp_path):
    (tmp_path / "job").write_text('echo "$1"')
    (tmp_path / "job").chmod(0o755)
    assert run(["./job", "a b"]).stdout == b"a b\n"


def test_settings_come_from_a_dotenv_file_that_the_job_does_not_see(run, server, environment, tmp_path):
    del environment["TOCSIN_TOKEN"]
    (tmp_path / ".env").write_text('export TOCSIN_TOKEN="from-file"\nnot a setting\nTOCSIN_URL=overridden\n')
    result = run('echo "[$TOCSIN_TOKEN]"')
    assert (result.stdout, result.stderr) == (b"[]\n", b"")
    assert server.requests[-1][1]["Authorization"] == "Bearer from-file"


def test_django_is_not_loaded(run, environment):
    environment["PYTHONPROFILEIMPORTTIME"] = "1"
    imports = run(["true"]).stderr.decode()
    assert " socket\n" in imports
    assert not [
        name
        for name in ("ssl", "email", "shutil", "channels", "dataclasses", "logging")
        if f" {name}\n" in imports
    ]
    assert "django" not in imports


def test_a_refusing_server_costs_one_line_and_the_next_job_sends_the_report(run, server, environment):
    server.refuse(401, "Unknown token.")
    result = run("exit 3")
    [line] = result.stderr.decode().splitlines()
    assert result.returncode == 3
    assert "Unknown token" in line
    [kept] = Path(environment["TOCSIN_HOME"]).rglob("*.report")
    assert TOKEN not in kept.read_text()

    server.recover()
    assert run(["true"]).stderr == b""
    assert sorted(end["status"] for end in server.ends) == ["failed", "successful"]
    assert len({end["run_id"] for end in server.ends}) == 2
    assert not kept.exists()


def test_a_hanging_server_delays_no_job_and_a_killed_wrapper_loses_no_report(start, server, environment):
    server.hang()
    process = start("echo started; exit 1")
    assert process.stdout.readline() == b"started\n"
    [kept] = wait_until(lambda: list(Path(environment["TOCSIN_HOME"]).rglob("*.report")))
    process.kill()
    assert '"status":"failed"' in kept.read_text()


def test_everything_after_the_first_separator_is_the_command():
    fields, command = parse(["--source", "", "w", "--", "git", "--url", "--", "-h"])
    assert (fields, command) == ({"workflow": "w"}, ["git", "--url", "--", "-h"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["w", "ls", "-l"], "put the command after --"),
        (["w", "--"], "put the command after --"),
        ([" ", "--", "ls"], "name is empty"),
        (["w", "--sorce", "x", "--", "ls"], "unrecognized arguments: --sorce"),
    ],
)
def test_a_wrong_command_line_is_explained(arguments, message, capsys):
    with pytest.raises(SystemExit):
        parse(arguments)
    assert message in capsys.readouterr().err
