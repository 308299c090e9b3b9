from datetime import timedelta

import pytest

from alerts.detection.expectations.configure import save_terms
from alerts.detection.expectations.models import Terms
from tests.support.factories import make_workflow, report, run
from tests.support.silence import ago, alerts, wait

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("schedule", "hours", "mentioned"),
    [
        ("0 13 * * *", 2, True),
        ("0 7 * * *", 20, True),
        ("0 12 * * *", 25, False),
        ("40 11 * * *", 25, False),  # it was only late
        ("0 12 * * WED", 49, False),  # no zone is that far away
        ("every 1h", 2, False),
    ],
)
@pytest.mark.parametrize("set_first", [True, False])
def test_a_missed_run_mentions_a_run_at_another_hour(clock, schedule, hours, mentioned, set_first):
    terms = {make_workflow("load_orders").pk: Terms(schedule)}
    save_terms(terms if set_first else {})
    clock.shift(timedelta(minutes=1))
    report(run(status="successful", started_at=ago()))
    save_terms(terms)
    wait(clock, hours=hours)
    [(summary,)] = alerts("summary")
    hint = (
        "The last run started at Mon 04 Jan 12:01 UTC, when none was due: check that the schedule's time zone"
    )
    assert (hint in summary) is mentioned
