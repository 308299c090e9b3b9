"""Regrouping can take long after a storm, so no report may wait for it."""

import pytest
from django.db import connection

from alerts.incidents.causes import regroup
from alerts.incidents.causes.models import Change, Link
from tests.support.factories import deliver, heard, make_webhook, report, run

OUTAGE = "Connection refused by db.example.com"


@pytest.mark.django_db(transaction=True)
def test_causes_are_worked_out_in_no_transaction_and_a_later_alert_waits_for_its_own(
    http_receiver, monkeypatch
):
    make_webhook(http_receiver, workflows="ab", pace="immediate")
    make_webhook(http_receiver, "late", "c", pace="immediate")
    report(run("a", run_id="1", error=OUTAGE), run("b", run_id="2", error=OUTAGE))
    group, locked, late = regroup.group, [], [run("c", run_id="3", error=OUTAGE)]

    def group_while_another_is_judged(*arguments):
        locked.append(connection.in_atomic_block)
        if late:
            report(late.pop())
        return group(*arguments)

    monkeypatch.setattr(regroup, "group", group_while_another_is_judged)
    deliver()
    deliver()
    assert locked == [False, False]
    assert (heard(http_receiver), heard(http_receiver, "late")) == ([["1", "2"]], [["3"]])
    assert (Link.objects.count(), Change.objects.count()) == (2, 0)


@pytest.mark.django_db
def test_after_a_costly_regrouping_only_an_alert_that_may_have_a_cause_waits_for_another(
    http_receiver, monkeypatch
):
    monkeypatch.setattr(regroup, "_put_off_until", float("inf"))
    make_webhook(http_receiver, "plain", "a", pace="immediate")
    make_webhook(http_receiver, "outage", "bc", pace="immediate")
    report(run("a", run_id="1", error="KeyError: 'id'"))
    deliver()
    assert (heard(http_receiver, "plain"), Change.objects.exists()) == ([["1"]], True)
    report(run("b", error=OUTAGE), run("c", error=OUTAGE))
    deliver()
    assert (Link.objects.count(), Change.objects.exists()) == (1, False)
