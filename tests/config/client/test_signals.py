import os
import signal
import sys

import psutil
import pytest

from tests.support.programs import wait_until

# Signals are forwarded in order, so once SIGUSR1 arrives, any repeat of an earlier one has too.
LISTENER = """
import signal
heard = {signal.SIGINT, signal.SIGTERM, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
print("ready", flush=True)
while (number := signal.sigwait(heard)) != signal.SIGUSR1:
    print(number.name, flush=True)
"""
# Tests that a shell starts in the background inherit an ignored SIGINT.
TAKE_TERMINAL = """
import fcntl, os, signal, sys, termios
signal.signal(signal.SIGINT, signal.SIG_DFL)
fcntl.ioctl(0, termios.TIOCSCTTY)
os.execv(sys.argv[1], sys.argv[1:])
"""


def ready(process):
    assert process.stdout.readline() == b"ready\n"
    wait_until(lambda: len(psutil.Process(process.pid).children()) == 2, "the job and the witness")
    return process


def assert_heard_once(process, name):
    assert process.stdout.readline() == f"{name}\n".encode()
    process.send_signal(signal.SIGUSR1)
    assert process.stdout.read() == b""
    assert process.wait() == 0


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_to_the_wrapper_or_its_group_reaches_the_job_once(start, server, send):
    process = ready(start([sys.executable, "-c", LISTENER]))
    send(process.pid, signal.SIGTERM)
    wait_until(lambda: server.stored)
    assert_heard_once(process, "SIGTERM")
    assert server.ends[0]["status"] == "aborted"


def test_ctrl_c_reaches_the_job_once(start, server):
    keyboard, terminal = os.openpty()
    before = [sys.executable, "-c", TAKE_TERMINAL]
    process = ready(start([sys.executable, "-c", LISTENER], before=before, stdin=terminal))
    os.write(keyboard, b"\x03")
    assert_heard_once(process, "SIGINT")
    os.close(keyboard)
    os.close(terminal)
    assert (server.ends[0]["status"], server.ends[0]["error"]) == (
        "aborted",
        "Stopped by SIGINT\nready\nSIGINT",
    )


def test_the_wrapper_dies_of_the_signal_that_stopped_the_job(start, server):
    process = ready(start("echo ready; exec sleep 100"))
    process.terminate()
    assert process.wait() == -signal.SIGTERM
    assert server.ends[0]["status"] == "aborted"


def test_a_stalled_reader_does_not_keep_a_stopped_job_alive(start, server):
    process = ready(start("echo ready; exec yes"))
    wait_until(lambda: server.stored)
    process.terminate()
    assert process.wait() == -signal.SIGTERM
    assert server.ends[0]["status"] == "aborted"


def test_nohup_still_protects_the_job(run, server):
    assert run("kill -HUP 0; echo alive", before=["nohup"]).stdout == b"alive\n"
    assert server.ends[0]["status"] == "successful"
