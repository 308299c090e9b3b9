"""An orchestrator in a virtual environment of its own, which is installed on first use and then kept."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import requests

from tests.support.programs import ROOT, wait_until

ENVIRONMENTS = Path(os.environ.get("INTEGRATIONS_HOME", ROOT / ".integrations"))
JOBS = Path(__file__).parent / "jobs"
PATIENCE = 900


class Program:
    def __init__(self, name, packages, home, **environment):
        self.bin = _installed(ENVIRONMENTS / name, packages) / "bin"
        self.home = home
        self.home.mkdir()
        # Not our own environment, whose settings could point it at a real server.
        self.environment = {
            "PATH": f"{self.bin}{os.pathsep}{os.defpath}",
            "HOME": str(home),
            "DO_NOT_TRACK": "1",
            **{name: str(value) for name, value in environment.items()},
        }
        self.session = requests.Session()
        self.session.trust_env = False
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            # Some start their children in sessions of their own.
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(process.pid)
                for member in [parent, *parent.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
            process.wait()

    def start(self, command, *arguments):
        with (self.home / "output.log").open("a") as log:
            process = subprocess.Popen(
                [self.bin / command, *map(str, arguments)],
                env=self.environment,
                cwd=self.home,
                stdout=log,
                stderr=log,
            )
        self._processes.append(process)
        return process

    def run(self, command, *arguments):
        assert self.start(command, *arguments).wait() == 0, self._output()
        self._processes.pop()

    def wait_for(self, url):
        def answers():
            assert all(process.poll() is None for process in self._processes), self._output()
            with suppress(requests.RequestException):
                return self.session.get(url, timeout=30).ok

        wait_until(answers, url, PATIENCE)

    def call(self, url, body=None):
        response = self.session.request("GET" if body is None else "POST", url, json=body, timeout=120)
        assert response.ok, response.text
        return response.json()

    def _output(self):
        return (self.home / "output.log").read_text()[-5000:]


def _installed(folder, packages):
    receipt = folder / "installed.txt"
    if not receipt.exists() or receipt.read_text().split() != packages:
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        python = folder / "bin" / "python"
        uv = shutil.which("uv", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        install = [uv, "pip", "install", "--python", python] if uv else [python, "-m", "pip", "install"]
        subprocess.run([*install, "--quiet", *packages], check=True)
        receipt.write_text("\n".join(packages))
    return folder
