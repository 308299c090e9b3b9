import gzip
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest

from tests.support.clients import TOKEN
from tests.support.programs import ROOT


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)) or b"null"
        payload = json.loads(gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body)
        self.server.requests.append((self.path, self.headers, payload))
        status, reply = self.server.answer(payload)
        if status < 300:
            self.server.stored.append(payload)
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    """Answers as Tocsin's API does, or as a test's `answer` says."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.stored = [], []
        self.closing = Event()
        self.recover()

    def recover(self):
        self.answer = lambda payload: (200, {"accepted": 1})

    def refuse(self, status, detail="No."):
        self.answer = lambda payload: (status, {"detail": detail})

    def hang(self):
        self.answer = lambda payload: self.closing.wait() and (503, {})

    @property
    def ends(self):
        return [report for report in self.stored if report["status"] != "running"]


@pytest.fixture
def server():
    with StandIn() as stand_in:
        Thread(target=stand_in.serve_forever, args=(0.01,), daemon=True).start()
        yield stand_in
        stand_in.closing.set()
        stand_in.shutdown()


@pytest.fixture
def environment(server, tmp_path):
    return {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(ROOT),
        "TOCSIN_URL": server.url,
        "TOCSIN_TOKEN": TOKEN,
        "TOCSIN_RETRY_MINUTES": "0",
        "TOCSIN_HOME": str(tmp_path / "home"),
    }


@pytest.fixture
def start(environment, tmp_path):
    """Starts `tocsin run` on a command, or on a shell script given as text, in a session of its own."""
    started = []

    def start(command, options=(), before=(), **popen):
        command = ["sh", "-c", command] if isinstance(command, str) else command
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [*before, sys.executable, "-m", "config", "run", "nightly", *options, "--", *command],
            **{**pipes, "env": environment, "cwd": tmp_path, "start_new_session": True, **popen},
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def run(start):
    def run(command, stdin=b"", **arguments):
        process = start(command, **arguments)
        output = process.communicate(stdin)
        return subprocess.CompletedProcess(command, process.returncode, *output)

    return run
