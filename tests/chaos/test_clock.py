import os
import subprocess
import sys
import time
from datetime import timedelta

from tests.support.chaos.clock import SharedClock

TELLER = """
import datetime, sys, time
for _ in sys.stdin:
    print(time.time(), datetime.datetime.now(datetime.UTC).timestamp(), flush=True)
"""


def test_a_running_process_follows_the_shared_clock_both_ways(tmp_path):
    clock, began = SharedClock(tmp_path), time.time()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", TELLER], env=os.environ | clock.environment, **pipes
    ) as teller:
        for days in (0, 3, -5):
            clock.move(timedelta(days=days))
            before = clock.time()
            print(file=teller.stdin, flush=True)
            told = [float(word) for word in teller.stdout.readline().split()]
            assert before < min(told) <= max(told) < clock.time()
    assert clock.time_at(began) == began
    assert round((clock.time_at(time.time()) - time.time()) / 86_400) == -2
