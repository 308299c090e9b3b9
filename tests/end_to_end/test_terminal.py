"""Working on incidents from a terminal: with the downloaded client, and on the server's own machine."""

import json
import os
import signal
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.clients import BARE_PYTHON
from tests.support.instance import TOCSIN, Instance
from tests.support.programs import free_port, wait_until

pytestmark = pytest.mark.one_database
ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
CONFIGURATION = """
users: [{email: ana@example.com, role: operator}]
rotations: [{name: Données, start: "2020-01-06 09:00", every: 7d, people: [ana@example.com]}]
"""


class Laptop:
    def __init__(self, home, instance):
        home.mkdir()
        (home / "tocsin").write_bytes(instance.session.get(f"{instance.url}/client/tocsin.pyz").content)
        self.home = home
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(home), **ASCII} | {
            name: instance.environment[name]
            for name in ("TOCSIN_URL", "TOCSIN_TOKEN", "TOCSIN_RETRY_MINUTES")
        }

    def start(self, *arguments, program=(*BARE_PYTHON, "tocsin"), **variables):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command, environment = [*program, *map(str, arguments)], self.environment | variables
        return subprocess.Popen(command, env=environment, cwd=self.home, encoding="utf-8", **pipes)

    def __call__(self, *arguments, status=0, **variables):
        process = self.start(*arguments, **variables)
        output, errors = process.communicate()
        assert process.returncode == status, output + errors
        return output + errors


@pytest.fixture(scope="module")
def instance(tmp_path_factory):
    with Instance(tmp_path_factory.mktemp("server"), **ASCII).migrated() as instance:
        instance.apply(CONFIGURATION)
        instance.sign_in("operator")
        yield instance.serve()


@pytest.fixture
def tocsin(instance, tmp_path):
    return Laptop(tmp_path / "laptop", instance)


def test_an_incident_from_its_failure_to_its_end(instance, tocsin):
    tocsin(
        "run",
        "café",
        "--owner",
        "ana@example.com",
        "--",
        "sh",
        "-c",
        r"printf '\033[2Jfull'; exit 5",
        status=5,
    )
    [incident] = wait_until(lambda: json.loads(tocsin("status", "--json"))["incidents"])
    number = incident["id"]
    shown = tocsin("status", "--owner", "ana@example.com", "--check", status=4)
    assert shown.startswith(f"1 open and 0 acknowledged, on {instance.url}\n")
    assert all(text in shown for text in ("café", "full", "Données", "ana@example.com"))
    assert "\x1b" not in shown
    assert "ana@example.com" in tocsin("on_call", "--at", "2030-01-01T00:00:00Z")

    assert "is acknowledged until" in tocsin("ack", number, "--for", "2h", "--note", "déjà vu")
    assert tocsin("status", "--check").startswith("0 open and 1 acknowledged")
    assert "is assigned to ana@example.com" in tocsin("assign", number, "ana@example.com")
    tocsin("comment", number, "It is the disk")
    assert json.loads(tocsin("resolve", number, "--json"))["resolved_by"] == "token operator"
    timeline = str(instance.api(f"incidents/{number}")["timeline"])
    assert all(text in timeline for text in ("déjà vu", "It is the disk"))
    assert "is resolved, so there is nothing" in tocsin("ack", number, status=1)
    assert "401" in tocsin("status", status=3, TOCSIN_TOKEN="wrong")
    assert list(tocsin.home.rglob("*.sqlite3")) == []


def test_a_mute_lasts_as_long_as_its_command(instance, tocsin):
    def mute(name):
        return instance.api("mutes", name=name)["items"][0]

    def deploy(name):
        process = tocsin.start(
            "mute", "load_*", "--name", name, "--reason", "Deploy", "--", "sh", "-c", "echo; read a"
        )
        process.stdout.readline()
        assert mute(name)["in_force"]
        return process

    with deploy("stopped") as process:
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert mute("stopped")["ended"]
    with deploy("killed") as process:
        process.kill()
    assert datetime.fromisoformat(mute("killed")["end"]) < datetime.now(UTC) + timedelta(minutes=6)
    tocsin("unmute", "killed")
    assert mute("killed")["ended"]
    tocsin("mute", "a", "--for", "2h", "--reason", "Deploy", "--", "sh", "-c", "exit 7", status=7)
    assert mute("a")["ended"]
    tocsin("mute", "a", "--reason", "Deploy", "--", "touch", "ran", status=3, TOCSIN_TOKEN="wrong")
    assert not (tocsin.home / "ran").exists()


def test_which_installation_a_command_acts_on(instance, tocsin):
    def whole(*arguments, **options):
        return tocsin(*arguments, program=TOCSIN, PYTHONPATH=instance.environment["PYTHONPATH"], **options)

    here, nameless = {"TOCSIN_HOME": str(instance.home)}, {"TOCSIN_URL": "", "TOCSIN_TOKEN": ""}
    assert "There is no installation" in whole("status", status=3, **nameless)
    assert [path.name for path in tocsin.home.iterdir()] == ["tocsin"]
    elsewhere = f"http://127.0.0.1:{free_port()}"
    assert "cannot be reached" in whole("ack", 1, status=3, TOCSIN_URL=elsewhere, **here)
    assert "TOCSIN_TOKEN is not set" in whole(
        "ack", 1, status=3, TOCSIN_URL=elsewhere, TOCSIN_TOKEN="", **here
    )

    wrong = ("ack", 1, "--for", "soon")
    assert whole(*wrong, status=1, **here, **nameless) == tocsin(*wrong, status=1)
    (instance.home / ".env").write_text("WAREHOUSE_PASSWORD=hunter\n")
    shown = whole(
        "mute", "b", "--reason", "Deploy", "--", "env", TOCSIN_URL=f"http://localhost:{instance.port}", **here
    )
    assert "tocsin.sqlite3" in shown
    assert not any(text in shown for text in ("hunter", "DJANGO_"))
    assert instance.api("mutes", name="b")["items"][0]["ended"]
    assert "Données" in whole("export", **here, **nameless)
