import pytest
from django.db import connection

from alerts.detection.check import check as checking
from alerts.incidents.alerts.models import Alert
from alerts.incidents.causes import regroup
from alerts.routing.resolver.resolve import who_hears
from deliveries.models import LogEntry
from tests.support.causes import chain, incidents
from tests.support.factories import check, heard, make_webhook, report, run

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def bug(*_):
    raise KeyError("a bug")


def refused_statement(*_):
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO causes_change (since) VALUES (NULL)")


@pytest.mark.parametrize("fault", [bug, refused_statement])
def test_alerts_go_ungrouped_when_grouping_breaks(http_receiver, monkeypatch, caplog, fault):
    make_webhook(http_receiver)
    chain("extract", "load_orders")
    with monkeypatch.context() as patch:
        patch.setattr(regroup, "group", fault)
        report(run("extract"), run(run_id="1"))
        check()
    assert heard(http_receiver) == [["1"]]
    assert "Cannot regroup" in caplog.text
    report(run("another"))
    assert incidents() == [("another", []), ("extract", ["load_orders"])]


@pytest.mark.parametrize("fault", [bug, refused_statement])
def test_an_alert_that_breaks_the_resolver_holds_up_no_other_and_waits_for_the_next_check(
    http_receiver, monkeypatch, fault
):
    make_webhook(http_receiver)
    report(*(run(run_id=number) for number in "123"))
    check_breaks_on = Alert.objects.get(run__run_id="2").pk

    def resolver(cases, *settings, **options):
        is_among = check_breaks_on in [case.id for case in cases]
        return fault() if is_among else who_hears(cases, *settings, **options)

    with monkeypatch.context() as patch:
        patch.setattr("alerts.routing.resolver.routes.who_hears", resolver)
        check()
    assert heard(http_receiver) == [["1", "3"]]
    row = LogEntry.objects.exclude(status="sent").get()
    assert (row.status, row.links.get().alert_id) == ("retrying", check_breaks_on)
    check()
    assert heard(http_receiver) == [["1", "3"], ["2"]]


@pytest.mark.django_db(transaction=True)
def test_a_check_that_breaks_after_queueing_is_finished_by_the_next(http_receiver, monkeypatch):
    make_webhook(http_receiver)
    report(run(run_id="1"), run("unwatched"))
    with monkeypatch.context() as patch:
        patch.setattr(checking, "_reasons_for_silence", bug)
        with pytest.raises(KeyError):
            check()
    check()
    check()
    assert heard(http_receiver) == [["1"]]
    assert sorted(LogEntry.objects.values_list("status", flat=True)) == ["sent", "skipped"]


def test_an_alert_raised_between_the_halves_of_a_check_waits_for_the_next(http_receiver, monkeypatch):
    make_webhook(http_receiver)
    report(run(run_id="1"))
    queue = checking._Queueing.queue

    def queue_and_report(*arguments):
        queue(*arguments)
        report(run(run_id="2"))

    with monkeypatch.context() as patch:
        patch.setattr(checking._Queueing, "queue", queue_and_report)
        assert check().new_alerts == 1
    assert check().new_alerts == 1
    assert heard(http_receiver) == [["1"], ["2"]]
    assert set(LogEntry.objects.values_list("status", flat=True)) == {"sent"}
