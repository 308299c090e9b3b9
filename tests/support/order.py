"""The order of the tests under xdist: those that take long start first, so that none is left at the end."""

from itertools import groupby

import pytest

# Whole stories through real processes, which spend much of their time waiting.
LONG = (
    "tests/chaos/",
    "tests/docs/test_examples.py",
    "tests/end_to_end/",
    "tests/operations/",
    "tests/odd_input/",
    "tests/config/test_",
    "tests/alerts/insight/backtest/",
)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if workers := getattr(config, "workerinput", {}).get("workercount"):
        items[:] = long_ones_first(items, workers)


def is_long(item):
    return item.nodeid.startswith(LONG) or "browser" in item.fixturenames


def long_ones_first(items, workers):
    """Each worker is handed an equal stretch of the list, and an idle one takes from the end of another's."""
    long = sorted((item for item in items if is_long(item)), key=lambda item: item.path)
    rest = [item for item in items if not is_long(item)]
    files = [list(tests) for _, tests in groupby(long, key=lambda item: item.path)]  # they share servers
    ordered = []
    for worker in range(workers):
        ordered += (item for file in files[worker::workers] for item in file)
        room = max(0, len(items) * (worker + 1) // workers - len(ordered))
        ordered += rest[:room]
        del rest[:room]
    return ordered + rest
