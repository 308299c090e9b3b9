import os
import random
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from config.client.output import ERROR_LENGTH, TAIL_BYTES, last_lines


def test_input_and_output_pass_through_byte_for_byte(run):
    data = random.Random(1).randbytes(1_000_000)
    result = run("tee copy; cat copy >&2", stdin=data)
    assert (result.returncode, result.stdout, result.stderr) == (0, data, data)


def test_an_unfinished_line_arrives_at_once_and_much_output_takes_no_memory(start):
    process = start(
        "head -c 300000000 /dev/zero >&2; printf 'Sure? '; read answer", stderr=subprocess.DEVNULL
    )
    assert process.stdout.read(6) == b"Sure? "
    assert psutil.Process(process.pid).memory_info().rss < 100_000_000


def test_merged_streams_keep_their_order(run):
    result = run("for n in $(seq 200); do echo o$n; echo e$n >&2; done", stderr=subprocess.STDOUT)
    assert result.stdout.decode().split() == [f"{stream}{n}" for n in range(1, 201) for stream in "oe"]


def test_a_terminal_and_extra_descriptors_stay_the_jobs_own(run):
    ours, theirs = os.openpty()
    result = run(["bash", "-c", f"test -t 1 && test -t {theirs}"], stdout=theirs, pass_fds=[theirs])
    os.close(ours)
    os.close(theirs)
    assert result.returncode == 0


def test_a_background_process_neither_holds_the_wrapper_nor_loses_its_output(start, server):
    process = start("exec 3<&0; (read line <&3; echo late) & echo early")
    assert process.wait() == 0
    assert server.ends[0]["status"] == "successful"
    assert process.communicate(b"\n")[0] == b"early\nlate\n"


def test_a_background_process_that_never_stops_writing_does_not_hold_the_wrapper(start):
    process = start("yes &")
    while process.poll() is None:
        assert process.stdout.read(65536)
    assert process.returncode == 0


def test_a_closed_pipe_ends_the_job_as_it_would_unwrapped(start, server):
    process = start(["yes"])
    process.stdout.readline()
    process.stdout.close()
    assert process.wait() == -signal.SIGPIPE
    assert process.stderr.read() == b""
    assert server.ends[0]["error"].startswith("Killed by SIGPIPE")


def test_closed_streams_stay_closed(run, server):
    assert run("echo x || exit 9", before=["sh", "-c", 'exec "$@" >&- 2>&-', "sh"]).returncode == 9
    assert server.ends[0]["error"] == "Exited with status 9"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_lost_to_a_full_disk_fails_the_run(run, server):
    with Path("/dev/full").open("wb") as full:
        result = run("echo dump", stdout=full)
    assert (result.returncode, server.ends[0]["status"]) == (1, "failed")
    assert b"No space left on device" in result.stderr


def test_last_lines_keep_an_error_named_far_above_them():
    error = last_lines(b"starting\n\x1b[31mjava.io.IOException: gone\x1b[0m\n" + b"\tat Frame.call\n" * 300)
    assert error.splitlines() == ["java.io.IOException: gone", "[…]", *["\tat Frame.call"] * 40]


def test_last_lines_of_any_bytes_are_short_text():
    error = last_lines(b"\xff\x00x" * TAIL_BYTES)
    assert 0 < len(error) <= ERROR_LENGTH
    assert "\x00" not in error
