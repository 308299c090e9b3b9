from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alerts.incidents.alerts.models import Alert, CheckedRange, note_checked, unchecked
from tests.support.factories import report, run

pytestmark = pytest.mark.django_db

START = datetime(2027, 1, 1, tzinfo=UTC)
POSITIONS = st.integers(0, 7)


def test_each_alert_keeps_the_time_of_the_first_check_that_did_not_pass_it_over():
    report(*(run() for _ in range(8)))
    ids = sorted(Alert.objects.values_list("id", flat=True))

    @given(st.lists(st.tuples(POSITIONS, st.sets(POSITIONS)), max_size=5))
    def holds(checks):
        CheckedRange.objects.all().delete()
        expected = dict.fromkeys(ids)
        for number, (position, skipped) in enumerate(checks):
            at, seen = START + timedelta(hours=number), ids[: position + 1]
            passed_over = [ids[each] for each in skipped if each <= position]
            note_checked(seen[-1], passed_over, at)
            expected |= {pk: expected[pk] or at for pk in seen if pk not in passed_over}
        assert {alert.pk: alert.checked_at for alert in Alert.objects.all()} == expected
        waiting = Alert.objects.filter(unchecked()).values_list("id", flat=True)
        assert set(waiting) == {pk for pk in ids if expected[pk] is None}

    holds()
