"""A large check takes its alerts a part at a time, and still sends one message."""

from contextlib import contextmanager
from datetime import timedelta

import pytest

from alerts.detection.check import check as checking
from alerts.incidents.alerts.models import Alert
from alerts.routing.raising import acknowledge
from tests.support.factories import check, deliver, heard, log_rows, make_webhook, report, run

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def storm(http_receiver, monkeypatch, clock):
    monkeypatch.setattr(checking, "ALERTS_AT_ONCE", 2)
    make_webhook(http_receiver)
    report(*(run(run_id=number) for number in "12345"))
    report(*(run("unwatched") for _ in range(3)))


def after_the_first_part(monkeypatch, action):
    """Outside the check's transactions, as another worker would."""
    lock, waiting = checking.alerts_lock, [action, None]

    @contextmanager
    def lock_and_give_way():
        with lock():
            yield
        if waiting and (due := waiting.pop()):
            due()

    monkeypatch.setattr(checking, "alerts_lock", lock_and_give_way)


def test_other_work_goes_between_the_parts_and_they_share_a_message(http_receiver, monkeypatch):
    def other_work():
        make_webhook(http_receiver, "pager", ["payroll"], pace="immediate")
        report(run("payroll", run_id="urgent"))
        acknowledge(list(Alert.objects.filter(run__run_id__in="14").values_list("id", flat=True)), "ana")
        deliver()
        assert (heard(http_receiver, "pager"), heard(http_receiver)) == ([["urgent"]], [])

    after_the_first_part(monkeypatch, other_work)
    done = check()
    assert (heard(http_receiver, "pager"), heard(http_receiver)) == ([["urgent"]], [["2", "3", "5"]])
    assert (done.new_alerts, done.notices, done.skipped) == (8, 4, 4)
    assert check().notices == 0
    assert log_rows("code").count(("no_recipients",)) == 3


def test_a_check_that_overtakes_another_sends_everything_once(http_receiver, monkeypatch):
    after_the_first_part(monkeypatch, check)
    check()
    assert heard(http_receiver) == [list("12345")]


@pytest.mark.parametrize(("minutes", "messages"), [(1, ["12345"]), (6, ["12", "345"])])
def test_a_check_that_dies_half_way_loses_nothing(http_receiver, monkeypatch, clock, minutes, messages):
    after_the_first_part(monkeypatch, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        check()
    clock.shift(timedelta(minutes=minutes))
    deliver()
    check()
    assert heard(http_receiver) == list(map(list, messages))


def test_an_alert_of_an_early_part_that_cannot_be_routed_stays_new(http_receiver, monkeypatch):
    routes_for, broken = checking.routes_for, Alert.objects.get(run__run_id="1").pk

    def break_on_one(alerts, now, record):
        return 1 / 0 if broken in [alert.id for alert in alerts] else routes_for(alerts, now, record=record)

    with monkeypatch.context() as patch:
        patch.setattr(checking, "routes_for", break_on_one)
        assert check().new_alerts == 7
    assert check().new_alerts == 1
    assert heard(http_receiver) == [list("2345"), ["1"]]
