"""A real Tocsin in processes of its own, driven as a user would drive it."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import requests

from config.client.commands import COMMANDS
from config.home import SQLITE_FILE
from tests.support.migrated import fill_postgresql, fill_sqlite
from tests.support.preloaded import quickly
from tests.support.programs import environment_without_ours, free_port, is_listening, wait_until

TOCSIN = (sys.executable, "-m", "config")
CELERY = (sys.executable, "-m", "celery", "-A", "config")
# The commands that load Django and then end by themselves.
LOADING_DJANGO = {"check", "migrate", "shell"} | {
    name
    for name, command in COMMANDS.items()
    if name != "serve" and (command.only_remote or not command.module)
}


class Instance:
    """Embedded by default; give it DATABASE_URL and REDIS_URL for production's shape."""

    def __init__(self, home, **environment):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = environment_without_ours() | {
            "PYTHONWARNINGS": "error:Locks out of order",
            "TOCSIN_HOME": str(self.home),
            "TOCSIN_URL": self.url,
            "TOCSIN_RETRY_MINUTES": "0",  # or a client would leave a process behind
            "TOCSIN_ALLOWED_NETWORKS": "127.0.0.0/8",
            **environment,
        }
        self.tocsin = TOCSIN
        self.processes = {}
        self.session = requests.Session()
        self.session.trust_env = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.kill(name)

    def migrated(self):
        """Start from an empty database that is migrated already, which spares five seconds."""
        if url := self.environment.get("DATABASE_URL"):
            fill_postgresql(url)
        else:
            fill_sqlite(self.home / SQLITE_FILE)
        return self

    def set_clock(self, moment):
        """For the commands and servers started from now on. It runs on from there."""
        self.tocsin = (sys.executable, "-m", "tests.support.shifted", str(moment.timestamp() - time.time()))
        return self

    def command(self, *arguments, check=True):
        tocsin = quickly(self.tocsin, self.environment) if arguments[0] in LOADING_DJANGO else self.tocsin
        result = subprocess.run(
            [*tocsin, *map(str, arguments)],
            env=self.environment,
            cwd=self.home,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0 or not check, result.stdout + result.stderr
        return result

    def apply(self, configuration):
        path = self.home / "tocsin.yaml"
        path.write_text(configuration)
        return self.command("apply", path).stdout

    def sign_in(self, role="admin"):
        """Make a token, which `api` and the client commands use from then on."""
        token = self.command("create_token", role, "--role", role).stdout.split()[-1]
        self.environment["TOCSIN_TOKEN"] = token
        self.session.headers["Authorization"] = f"Bearer {token}"
        return token

    def api(self, path, body=None, **query):
        """GET, or POST if there is a body."""
        method = "GET" if body is None else "POST"
        response = self.session.request(
            method, f"{self.url}/api/v1/{path}", json=body, params=query, timeout=60
        )
        assert response.ok, response.text
        return response.json()

    def serve(self):
        process = self.start("web", *self.tocsin, "serve", "--port", str(self.port))
        # A first start migrates, which takes over a minute on a crowded machine.
        wait_until(lambda: process.poll() is not None or self._is_healthy(), "the server", timeout=300)
        assert process.poll() is None, self.output("web")
        return self

    def start_worker(self, name="worker"):
        self.start(name, *CELERY, "worker", "--hostname", name, "--without-mingle", "--without-gossip")

    def start_beat(self, name="beat"):
        self.start(name, *CELERY, "beat")

    def start(self, name, *command):
        with (self.home / f"{name}.log").open("a") as output:
            self.processes[name] = subprocess.Popen(
                command, env=self.environment, cwd=self.home, stdout=output, stderr=output, process_group=0
            )
        return self.processes[name]

    def kill(self, name):
        """SIGKILL the process and its children."""
        process = self.processes.pop(name)
        if process.poll() is None:
            os.killpg(process.pid, 9)
        process.wait()

    def output(self, name="web"):
        return (self.home / f"{name}.log").read_text()

    def setup_link(self):
        return wait_until(lambda: re.search(r"http\S+/setup/\S+", self.output()), "the setup link").group()

    def _is_healthy(self):
        return is_listening(self.port) and self.session.get(f"{self.url}/healthz", timeout=60).ok
