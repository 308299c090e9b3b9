from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.incidents.alerts.models import Mute
from alerts.routing.incidents import actions
from deliveries.models import Notice
from tests.support.factories import deliver, make_webhook, report, run
from tests.support.incidents import incident_of


@pytest.mark.django_db
def test_an_incident_that_is_reopened_during_a_mute_is_told_once_at_its_end(clock, http_receiver):
    make_webhook(http_receiver, pace="immediate")
    now = timezone.now()
    Mute.objects.create(name="Works", assets=["load_orders"], start=now, end=now + timedelta(hours=1))
    for status in ("failed", "successful"):
        clock.shift(timedelta(minutes=1))
        report(run(status=status))
        deliver()
    actions.reopen([incident_of().pk], "ana@example.com")
    for minutes in (1, 60, 1):
        clock.shift(timedelta(minutes=minutes))
        deliver()

    assert list(Notice.objects.filter(state="sent").values_list("occasion", flat=True)) == ["reopened"]
    assert len(http_receiver.requests) == 1
