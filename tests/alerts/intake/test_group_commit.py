import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from alerts.intake.group_commit import GroupCommit
from tests.support.programs import wait_until


def arrive_during_a_commit(*requests):
    """The transactions that succeeded, and each request's outcome."""
    transactions, started, may_finish = [], threading.Event(), threading.Event()

    def store(reports):
        started.set()
        may_finish.wait()
        if "bad" in reports:
            raise ValueError("bad")
        transactions.append(sorted(reports))

    commit = GroupCommit(store)
    with ThreadPoolExecutor(len(requests) + 1) as pool:
        pool.submit(commit, ["first"])
        started.wait()
        outcomes = [pool.submit(commit, request) for request in requests]
        wait_until(lambda: len(commit._waiting) == len(requests))
        assert not any(outcome.done() for outcome in outcomes)
        may_finish.set()
    return transactions, outcomes


def test_requests_that_arrive_during_a_commit_share_the_next():
    transactions, _ = arrive_during_a_commit(["a"], ["b", "c"])
    assert transactions == [["first"], ["a", "b", "c"]]


def test_a_request_that_fails_takes_no_other_with_it():
    transactions, (good, bad) = arrive_during_a_commit(["a"], ["bad"])
    assert (transactions, good.exception()) == ([["first"], ["a"]], None)
    with pytest.raises(ValueError, match="bad"):
        bad.result()


def test_a_commit_waits_for_as_many_requests_as_were_under_way_during_the_last(monkeypatch):
    monkeypatch.setattr("alerts.intake.group_commit._LONGEST_WAIT", timedelta(minutes=1))
    transactions = []

    def store(reports):
        if reports == ["first"]:
            pool.submit(commit, ["a"])
            wait_until(lambda: commit._waiting)
        transactions.append(reports)

    commit = GroupCommit(store)
    with ThreadPoolExecutor(1) as pool:
        commit(["alone"])
        commit(["first"])
        commit(["b"])
    assert transactions == [["alone"], ["first"], ["a", "b"]]
