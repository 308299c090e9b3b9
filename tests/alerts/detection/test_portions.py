"""A long backlog is judged in short transactions, with small reports between and whole messages."""

from contextlib import contextmanager
from datetime import timedelta
from itertools import pairwise

import pytest
from django.utils import timezone

from alerts.detection import judging
from alerts.detection.smart import stalls
from alerts.detection.tables import watch as table_watch
from alerts.facts.backlog.models import Backlog
from alerts.facts.workflows.reports import RUN_REPORTS
from alerts.facts.workflows.store import store_runs
from alerts.incidents.alerts.models import Alert, Incident
from alerts.routing.incidents import actions, turns
from deliveries.db import portions
from deliveries.models import Notice
from tests.support.factories import deliver, heard, make_webhook, report, run
from tests.support.rules import make_hook, make_rule, titles
from tests.support.silence import wait
from tests.support.smart import flowing
from tests.support.tables import learn

pytestmark = pytest.mark.django_db
STORM = [f"w{number}" for number in range(8)]


@pytest.fixture(autouse=True)
def small_portions(monkeypatch, http_receiver, clock):
    monkeypatch.setattr(portions, "ALLOWANCE", 2 * (portions.FACT + portions.ALERT + portions.NOTICE))
    monkeypatch.setattr("alerts.detection.overtaking.SMALL_REPORT", 2)
    make_webhook(http_receiver, workflows=STORM, pace="immediate", send_recovery=True)
    make_webhook(http_receiver, "other", ["payroll"], pace="immediate")


def store(*runs):
    store_runs(RUN_REPORTS.validate_python(list(runs)))


def failures():
    return [run(name, run_id=name) for name in STORM]


def after_each_transaction(monkeypatch, action, module=judging):
    lock = module.alerts_lock

    @contextmanager
    def lock_and_give_way():
        with lock():
            yield
        action()

    monkeypatch.setattr(module, "alerts_lock", lock_and_give_way)


def test_an_unrelated_failure_overtakes_a_storm_but_one_of_its_own_assets_does_not(
    http_receiver, monkeypatch
):
    counts, urgent_after = [], []

    def meanwhile():
        counts.append(Alert.objects.count())
        if counts[-1] and not any(counts[:-1]):
            store(run(STORM[0], "successful"))
            store(run("payroll", run_id="urgent"))
        deliver()
        if heard(http_receiver, "other"):
            urgent_after.append((counts[-1], Backlog.objects.count(), len(heard(http_receiver))))

    after_each_transaction(monkeypatch, meanwhile)
    report(*failures())
    assert urgent_after[0] == (3, 2, 0)
    assert max(after - before for before, after in pairwise(counts)) == 2
    assert heard(http_receiver) == [STORM]
    assert Alert.objects.filter(asset__name__in=STORM).values("raised_at").distinct().count() == 1
    assert not Alert.objects.exclude(state="open").exists()


def test_a_portion_shrinks_with_the_notices_that_it_causes(http_receiver, monkeypatch):
    for number in range(5):
        make_webhook(http_receiver, f"more{number}", STORM, pace="immediate")
    counts = []
    after_each_transaction(monkeypatch, lambda: counts.append(Notice.objects.count()))
    report(*failures())
    assert sorted(set(counts)) == list(range(0, 49, 6))


@pytest.mark.parametrize("transactions", [2, 5])
def test_another_worker_finishes_what_one_left(http_receiver, monkeypatch, transactions):
    left = iter(range(transactions - 1))
    with monkeypatch.context() as patch:
        after_each_transaction(patch, lambda: next(left, None) is None and exit())
        with pytest.raises(SystemExit):
            report(*failures())
    deliver()
    assert not heard(http_receiver)
    judging.judge_backlog()
    deliver()
    assert (heard(http_receiver), Backlog.objects.count()) == ([STORM], 0)


def test_a_fact_that_breaks_its_judge_is_set_aside_from_any_portion(http_receiver, monkeypatch):
    store(*failures())
    judge, bad = judging.JUDGES["run"], Backlog.objects.get().ids[4]
    monkeypatch.setitem(judging.JUDGES, "run", lambda ids, now: 1 / 0 if bad in ids else judge(ids, now))
    judging.judge_backlog()
    deliver()
    assert [sorted(message) for message in heard(http_receiver)] == [STORM[:4] + STORM[5:]]
    assert list(Backlog.objects.values_list("ids", flat=True)) == [[bad]]


def test_recoveries_and_acknowledgements_in_portions_share_their_messages(http_receiver, monkeypatch, clock):
    monkeypatch.setattr(turns, "INCIDENTS_AT_ONCE", 3)
    report(*failures())
    deliver()
    ids = list(Incident.objects.values_list("id", flat=True))
    assert sorted(actions.acknowledge(ids, "ana")) == sorted(ids)
    ended = timezone.now() + timedelta(seconds=1)
    clock.shift(timedelta(seconds=2))
    report(*(run(name, "successful", ended_at=ended) for name in STORM))
    deliver()
    assert all(sorted(message) == STORM for message in heard(http_receiver))
    assert Notice.objects.filter(topic="resolved", state="sent").count() == len(STORM)
    assert not Notice.objects.exclude(state="sent").exists()


def test_what_a_second_worker_judges_while_the_first_lets_a_storm_go_is_not_left_waiting(
    http_receiver, monkeypatch, clock
):
    """The first worker deletes its storm's rows as soon as the second has judged its last portion."""
    monkeypatch.setattr(judging, "FIRST_PORTION", 2)
    store(*failures()[:4])
    with monkeypatch.context() as patch:
        patch.setattr(judging, "_finish_gatherings", lambda: None)
        judging.judge_backlog()
    judging.let_go(Notice.objects.all(), timezone.now())
    finished = Backlog.objects.filter(gathered_until=Backlog.objects.get().gathered_until, size=0)
    deliver()
    clock.shift(timedelta(seconds=30))
    after_each_transaction(monkeypatch, lambda: Alert.objects.count() == len(STORM) and finished.delete())
    report(*failures()[4:])
    deliver()
    assert heard(http_receiver) == [STORM[:4], STORM[4:]]


def count_after_each_lock(monkeypatch, module):
    counts = []
    after_each_transaction(monkeypatch, lambda: counts.append(Alert.objects.count()), module)
    return counts


def test_stalls_are_found_in_portions_and_share_a_message(http_receiver, monkeypatch, clock):
    monkeypatch.setattr(stalls, "ENTITIES_AT_ONCE", 2)
    make_webhook(http_receiver, "stalls", ["orders_cdc"], pace="immediate")
    for name in STORM[:5]:
        flowing(name)
    counts = count_after_each_lock(monkeypatch, stalls)
    wait(clock, minutes=10)
    deliver()
    assert counts == [2, 4, 5]
    assert list(map(len, titles(http_receiver, "stalls"))) == [5]


def test_stale_tables_are_found_a_run_at_a_time_and_share_a_message(http_receiver, monkeypatch, clock):
    make_hook(http_receiver, "tables")
    make_rule(sources=["table"], triggers=[{"table_monitors": []}], destinations=[{"channel": "tables"}])
    for table, run_id in (("a", "nightly"), ("b", "other"), ("c", "nightly")):
        learn(table, workflow="load", run_id=run_id)
    counts = count_after_each_lock(monkeypatch, table_watch)
    wait(clock, hours=12)
    deliver()
    assert counts == [2, 3]
    assert list(map(len, titles(http_receiver, "tables"))) == [3]
