"""A fault of Tocsin's own over one fact or one message holds up no other, and loses nothing."""

from datetime import timedelta

import pytest
from django.db import OperationalError

from alerts.detection import judging
from alerts.detection.workflows.judge import judge_runs
from alerts.facts.backlog.models import Backlog
from alerts.facts.workflows.models import Run
from alerts.facts.workflows.reports import RUN_REPORTS
from alerts.facts.workflows.store import store_runs
from deliveries import attempt, compose
from tests.support.factories import check, deliver, heard, log_rows, make_webhook, report, run


@pytest.mark.django_db(transaction=True)
def test_a_fact_that_cannot_be_judged_is_set_aside_and_tried_again(http_receiver, monkeypatch, clock):
    def judge(ids, now):
        judge_runs(ids, now)
        if Run.objects.filter(id__among=ids, run_id="bad").exists():
            raise KeyError("oops")

    make_webhook(http_receiver)
    for run_ids in (["1"], ["2", "bad", "3"], ["4"]):
        store_runs(RUN_REPORTS.validate_python([run(run_id=run_id) for run_id in run_ids]))
    with monkeypatch.context() as broken:
        broken.setitem(judging.JUDGES, "run", judge)
        for _ in range(2):
            check()
            clock.shift(timedelta(minutes=30))
    assert [sorted(run_ids) for run_ids in heard(http_receiver)] == [["1", "2", "3", "4"]]
    (reason,) = [reason for status, reason in log_rows("status", "reason") if status == "retrying"]
    assert "KeyError" in reason

    check()
    assert heard(http_receiver)[1:] == [["bad"]]
    assert not Backlog.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_database_that_is_down_is_not_held_against_a_fact(monkeypatch):
    def judge(ids, now):
        raise OperationalError("database is locked")

    monkeypatch.setitem(judging.JUDGES, "run", judge)
    with pytest.raises(OperationalError):
        report(run(), run())
    assert list(Backlog.objects.values_list("size", "retry_at")) == [(2, None)]


@pytest.mark.django_db
@pytest.mark.parametrize(("module", "step"), [(compose, "default_subject"), (attempt, "worded")])
def test_a_message_that_cannot_be_written_is_retried_alone(http_receiver, monkeypatch, clock, module, step):
    working = getattr(module, step)

    def breaking(*args, **kwargs):
        if "cursed" in repr(args):
            raise KeyError("oops")
        return working(*args, **kwargs)

    make_webhook(http_receiver, "bad", workflows=["cursed"])
    make_webhook(http_receiver, "good")
    report(run("cursed", run_id="1"), run(run_id="2"))
    with monkeypatch.context() as broken:
        broken.setattr(module, step, breaking)
        check()
    assert sorted(log_rows()) == [("retrying", "bad"), ("sent", "good")]

    clock.shift(timedelta(seconds=10))
    deliver()
    assert (heard(http_receiver, "bad"), heard(http_receiver, "good")) == ([["1"]], [["2"]])
