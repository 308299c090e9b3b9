"""A lone failure's delay is the sum of its queries, so a new one on this path has to be worth its place."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from deliveries.backlog import next_due
from deliveries.claim import claim
from deliveries.courier import MAX_IN_FLIGHT
from deliveries.release import release
from tests.support.factories import deliver, make_webhook, report, run

pytestmark = pytest.mark.django_db
MOST_QUERIES = 66
_CONTROL = ("SAVEPOINT", "RELEASE", "SELECT pg_advisory")


def test_a_lone_failure_takes_few_queries(http_receiver, time_machine):
    time_machine.move_to(timezone.now(), tick=False)
    make_webhook(http_receiver, pace="immediate")

    def fail():
        time_machine.shift(timedelta(seconds=5))
        report(run(error="KeyError: 'id'", ended_at=timezone.now() - timedelta(seconds=1)))

    for _ in range(2):  # the second is the first to find an incident
        fail()
        deliver()
    with CaptureQueriesContext(connection) as queries:
        fail()
        release(next_due().notice)
        [(_, message)] = claim(MAX_IN_FLIGHT, timezone.now())

    assert [item.streak for item in message.items] == [3]
    assert sum(not query["sql"].startswith(_CONTROL) for query in queries) <= MOST_QUERIES
