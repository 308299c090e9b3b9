import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from config.client.spool import Spool
from tests.support.clients import TOKEN
from tests.support.programs import ROOT, wait_until


@pytest.fixture
def retriers(environment):
    """Lists those of this test's spool, and ends any that is left."""
    del environment["TOCSIN_RETRY_MINUTES"]
    home = f"TOCSIN_HOME={environment['TOCSIN_HOME']}".encode()

    def retriers():
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                is_retrier = b"config.client.resend" in (process / "cmdline").read_bytes()
                if is_retrier and home in (process / "environ").read_bytes().split(b"\0"):
                    found.append(process)
        return found

    yield retriers
    for process in retriers():
        os.kill(int(process.name), signal.SIGKILL)


def test_one_retrier_holds_nothing_of_the_jobs_and_sends_their_reports_as_kept(
    start, server, retriers, tmp_path
):
    server.refuse(503)
    reader, writer = os.pipe()
    jobs = [start("exit 3", pass_fds=[writer]) for _ in range(3)]
    os.close(writer)
    for job in jobs:
        assert b"will be sent as soon as possible" in job.communicate()[1]
        assert job.returncode == 3
    with os.fdopen(reader, "rb") as pipe:
        assert pipe.read() == b""

    [retrier] = retriers()
    assert os.getsid(int(retrier.name)) == int(retrier.name)
    assert (retrier / "cwd").resolve() != tmp_path
    assert TOKEN.encode() not in (retrier / "cmdline").read_bytes()
    server.recover()
    wait_until(lambda: not retriers())
    assert len({report["run_id"] for report in server.ends}) == 3
    assert [headers["Tocsin-Kept"] for _, headers, _ in server.requests[-3:]] == ["true"] * 3


def test_a_retrier_gives_up_and_leaves_the_report_to_the_next_job(run, server, environment, retriers):
    environment["TOCSIN_RETRY_MINUTES"] = "0.005"
    server.refuse(503)
    run("exit 1")
    wait_until(lambda: not retriers())
    assert server.requests[-1][1]["Tocsin-Kept"] == "true"
    assert len(Spool(Path(environment["TOCSIN_HOME"]), server.url).waiting()) == 1


def test_a_report_that_goes_at_once_is_not_marked_and_starts_no_retrier(run, server, retriers):
    run("exit 1")
    assert [headers["Tocsin-Kept"] for _, headers, _ in server.requests] == [None, None]
    assert retriers() == []


def test_a_report_that_release_1_kept_is_sent_as_kept(run, server, environment):
    [frozen] = (ROOT / "tests" / "operations" / "release_1").glob("*.report")
    folder = Spool(Path(environment["TOCSIN_HOME"]), server.url).folder
    folder.mkdir(parents=True)
    (folder / frozen.name).write_bytes(frozen.read_bytes())
    run("true")
    assert [report["run_id"] for _, headers, report in server.requests if headers["Tocsin-Kept"]] == [
        "kept-1"
    ]
