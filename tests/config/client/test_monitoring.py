import asyncio
import sys
from datetime import date

import pytest

import tocsin


@pytest.fixture(autouse=True)
def _settings(environment, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)


def endings(server):
    return [(end["status"], end.get("error", "").rpartition("\n")[2]) for end in server.ends]


def test_each_call_is_a_run_and_an_exception_goes_on(server):
    @tocsin.monitor("load", owners="Finance", partition=date(2027, 1, 4))
    def load(rows):
        if not rows:
            raise OSError("cannot open postgresql://etl:S3cret@db/shop")
        return rows

    assert load(3) == 3
    with pytest.raises(OSError, match="S3cret"):
        load(0)
    assert endings(server) == [
        ("successful", ""),
        ("failed", "OSError: cannot open postgresql://etl:[hidden]@db/shop"),
    ]
    first, second = server.ends
    assert (first["owners"], first["partition"]) == (["Finance"], "2027-01-04")
    assert first["run_id"] != second["run_id"]
    assert [report["status"] for report in server.stored].count("running") == 2


@pytest.mark.parametrize(
    ("error", "ending"),
    [
        (SystemExit(0), ("successful", "")),
        (SystemExit(3), ("failed", "Exited with status 3")),
        (KeyboardInterrupt(), ("aborted", "Stopped by KeyboardInterrupt")),
        (asyncio.CancelledError(), ("aborted", "Stopped by CancelledError")),
    ],
)
def test_a_block_is_judged_by_how_it_is_left(server, error, ending):
    with pytest.raises(type(error)), tocsin.monitor("load"):
        raise error
    assert endings(server) == [ending]


def test_coroutines_and_generators_end_when_their_work_does(server):
    @tocsin.monitor("load")
    async def later():
        await asyncio.sleep(0)
        raise KeyError("late")

    @tocsin.monitor("load")
    def rows():
        yield 1
        sys.exit("no more")

    with pytest.raises(KeyError):
        asyncio.run(later())
    with pytest.raises(SystemExit):
        list(rows())
    assert endings(server) == [("failed", "KeyError: 'late'"), ("failed", "no more")]


def test_a_server_that_refuses_costs_the_job_nothing(server, capfd):
    server.refuse(503)
    assert tocsin.monitor("load")(lambda: 7)() == 7
    assert "The report is kept" in capfd.readouterr().err


def test_a_decorator_without_a_name_is_refused():
    with pytest.raises(ValueError, match="Name the workflow"):
        tocsin.monitor(print)
