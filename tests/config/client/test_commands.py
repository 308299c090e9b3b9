import os
import pty
import subprocess
import sys
from datetime import timedelta
from pathlib import Path
from threading import Event

import pytest

from config.client import mutes
from config.client.commands import COMMANDS
from config.client.dispatch import run_if_client_command
from config.client.failure import NO_ACCESS
from config.client.progress import Progress
from config.client.server import Server
from config.client.terminal import table
from tests.support.programs import ROOT, wait_until

pytestmark = pytest.mark.one_database


def test_the_help_lists_every_command(capsys):
    assert run_if_client_command(["--help"]) == 0
    ours = {path.stem for path in Path(ROOT, "config/management/commands").glob("[!_]*.py")}
    assert ours | set(COMMANDS) <= set(capsys.readouterr().out.split())


def test_a_table_lines_up_and_moves_no_cursor():
    rows = [("注文", "\x1b[2J\x1b]0;title\x07a\r\nb\u202e\x9b"), ("", "c")]
    assert table(("NAME", "ERROR"), rows) == "NAME  ERROR\n注文  a b\n-     c"


def test_progress_is_drawn_only_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr("config.client.progress.FIRST_AFTER", timedelta())
    with Progress("Importing", 4):
        pass
    assert capsys.readouterr().err == ""
    screen, terminal = pty.openpty()
    with (
        os.fdopen(terminal, "w") as stream,
        os.fdopen(screen, "rb", buffering=0) as shown,
        monkeypatch.context() as patch,
    ):
        patch.setattr(sys, "stderr", stream)
        with Progress("Importing", 4) as progress:
            progress.advance(2)
            wait_until(lambda: b"Importing [############------------]  50%" in shown.read(4096))


def test_bash_completes_commands_and_their_options(environment):
    script = f"""
        tocsin() {{ {sys.executable} -m config "$@"; }}
        eval "$(tocsin completion bash)"
        COMP_WORDS=(tocsin unm) COMP_CWORD=1; _tocsin tocsin; echo "${{COMPREPLY[@]}}"
        COMP_WORDS=(tocsin ack 1 --) COMP_CWORD=3; _tocsin tocsin; echo "${{COMPREPLY[@]}}"
    """
    output = subprocess.check_output(["bash", "-c", script], env=environment, text=True)
    assert output == "unmute\n--help --json --for --note\n"


def test_a_mute_says_that_runs_are_skipped_only_if_asked_to(server, monkeypatch):
    monkeypatch.setattr(mutes, "chosen_server", lambda: Server(server.url, "secret"))
    server.answer = lambda _: (200, {"name": "a", "end": "2027-01-04T14:00:00Z", "warning": ""})
    for option in ([], ["--skip-runs"]):
        assert mutes.mute(["a", "--for", "2h", "--reason", "A move", *option]) == 0
    assert [body.get("skip_runs") for body in server.stored] == [None, True]


@pytest.mark.parametrize("answer", [{"ok": True}, {"items": [{}], "next": None}, [], None])
@pytest.mark.parametrize(
    "command", ["status", "on_call", "ack 1", "mute a --for 1h --reason b", "unmute a", "explain a", "export"]
)
def test_a_command_says_that_some_other_server_has_answered(
    server, environment, monkeypatch, capfd, command, answer
):
    for name in ("TOCSIN_URL", "TOCSIN_TOKEN", "TOCSIN_HOME"):
        monkeypatch.setenv(name, environment[name])
    server.answer = lambda _: (200, answer)
    assert run_if_client_command(command.split()) == NO_ACCESS
    assert "check that TOCSIN_URL is Tocsin's address" in capfd.readouterr().err


def test_a_mute_is_renewed_through_an_outage_until_someone_ends_it(server, monkeypatch, capfd):
    monkeypatch.setattr(mutes, "RENEW_EVERY", timedelta())
    answers = iter([(200, {}), (503, {}), (200, {}), (409, {"detail": 'The mute "a" has ended'})])
    server.answer = lambda _: next(answers)
    mutes._renew(Server(server.url, "secret"), {"name": "a"}, Event())
    assert server.stored == [{"name": "a", "for": "5m"}] * 2
    assert "has ended. The command goes on" in capfd.readouterr().err
