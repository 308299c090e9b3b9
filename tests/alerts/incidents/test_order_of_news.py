from datetime import timedelta

import pytest

from alerts.routing.incidents import turns
from deliveries.models import Notice
from tests.support.factories import deliver, make_webhook, report, run

pytestmark = pytest.mark.django_db
WORKFLOWS = ["first", "second"]


def test_a_failure_does_not_overtake_the_end_of_its_flapping(http_receiver, monkeypatch, clock):
    monkeypatch.setattr(turns, "INCIDENTS_AT_ONCE", 1)
    monkeypatch.setattr("deliveries.gathering.let_go", lambda *_: None)  # as between two portions
    make_webhook(http_receiver, workflows=WORKFLOWS, pace="immediate", send_recovery=True)
    for status in ("failed", "successful") * 2:
        clock.shift(timedelta(minutes=1))
        report(*(run(name, status) for name in WORKFLOWS))
        deliver()
    clock.shift(timedelta(minutes=31))
    turns.tend()
    report(run("first"))
    deliver()
    assert list(Notice.objects.filter(state="sent").order_by("envelope").values_list("topic", flat=True))[
        -3:
    ] == [
        "resolved",
        "resolved",
        "raised",
    ]
    assert not Notice.objects.exclude(state="sent").exists()
