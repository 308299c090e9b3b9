"""Start a throw-away Tocsin with sample workflows, and an inbox page that shows what it sends."""

import os
import secrets
import signal
import subprocess
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import requests

from config.demo import story
from config.demo.inbox import Inbox

_SETTINGS_OF_A_REAL_INSTALLATION = ("TOCSIN_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL")


def main(arguments: list[str]) -> int:
    parser = ArgumentParser(prog="tocsin demo", description=__doc__)
    parser.add_argument("--port", type=int, default=8000, help="Tocsin's port; the inbox takes any free one")
    port = parser.parse_args(arguments).port
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    url, password = f"http://127.0.0.1:{port}", secrets.token_urlsafe(9)
    with TemporaryDirectory(prefix="tocsin-demo-") as home, Inbox(url, story.ADMIN, password) as inbox:
        demo = Demo(home, url, inbox, password)
        print("Setting up the demo…", flush=True)
        try:
            return demo.run(port)
        except KeyboardInterrupt:
            return 0
        finally:
            demo.stop()


class Demo:
    def __init__(self, home: str, url: str, inbox: Inbox, password: str) -> None:
        self._home, self._url, self._inbox, self._password = home, url, inbox, password
        self._process: subprocess.Popen[bytes] | None = None
        self._session = requests.Session()
        self._session.trust_env = False
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_SETTINGS_OF_A_REAL_INSTALLATION)
        } | {
            "PYTHONPATH": str(Path(__file__).resolve().parents[2]),
            "TOCSIN_HOME": home,
            "TOCSIN_ALLOWED_NETWORKS": "127.0.0.1/32",
            "EMAIL_URL": inbox.mail_url,
            "DEMO_CHAT_URL": f"{inbox.url}/chat",
            "DJANGO_SUPERUSER_PASSWORD": password,
        }

    def run(self, port: int) -> int:
        token = self._set_up()
        self._inbox.clear()  # of the weeks before
        self._session.headers["Authorization"] = f"Bearer {token}"
        self._process = self._start("config", "serve", "--port", str(port))
        assert self._process.stdout
        if not self._process.stdout.readline():  # it greets once it listens, and says on stderr why it cannot
            return self._process.wait()
        story.tell(self._api)
        print(
            f"\n  The inbox, with what Tocsin has just sent:  {self._inbox.url}\n"
            f"  Tocsin itself:                              {self._url}\n"
            f"  Sign in as {story.ADMIN} with the password {self._password}\n\n"
            f"To fail a job of your own:\n  TOCSIN_URL={self._url} TOCSIN_TOKEN={token} \\\n"
            f"    {sys.argv[0]} run {story.PLAYGROUND} -- python3 -c '1/0'\n\n"
            "Ctrl-C stops the demo and deletes its data.",
            flush=True,
        )
        return self._process.wait()

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def _start(self, *arguments: str) -> subprocess.Popen[bytes]:
        # In the data folder, so that no `.env` file of a real installation is read.
        command = [sys.executable, "-m", *arguments]
        return subprocess.Popen(command, env=self._environment, cwd=self._home, stdout=subprocess.PIPE)

    def _set_up(self) -> str:
        """Returns an API token."""
        self._process = self._start("config.demo")
        output = self._process.communicate()[0]
        if self._process.returncode:
            sys.exit("The demo could not be set up.")
        return output.decode().split()[-1]

    def _api(self, route: str, body: object) -> Any:
        method = "GET" if body is None else "POST"
        answer = self._session.request(method, f"{self._url}/api/v1/{route}", json=body, timeout=60)
        answer.raise_for_status()
        return answer.json()
