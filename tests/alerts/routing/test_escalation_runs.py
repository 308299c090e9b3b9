from datetime import UTC, datetime, timedelta

import pytest

from alerts.incidents.life import Life
from alerts.routing.escalation.runs import Run, Try, starts


@pytest.mark.parametrize(("alerts", "starts_again"), [(1, False), (2, True)])
def test_only_a_further_failure_restarts_a_run_that_began_while_the_clock_was_behind(alerts, starts_again):
    now = datetime(2027, 1, 4, tzinfo=UTC)
    finished = Run(opening=0, started_at=now - timedelta(days=2), done=timedelta(hours=1), due_at=None)
    life = Life(1, "run", now, now, alert_count=alerts)
    assert starts(life, finished, None, Try(at=now, raised_at=now)) is starts_again
