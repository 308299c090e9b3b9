from datetime import UTC, datetime, timedelta
from functools import reduce

from hypothesis import given
from hypothesis import strategies as st

from alerts.facts.uptime.lateness import Arrival
from alerts.facts.workflows.facts import facts_of, merge
from alerts.facts.workflows.models import RunStatus
from alerts.facts.workflows.reports import RunReport

NOW = datetime(2027, 1, 4, tzinfo=UTC)
endings = st.dictionaries(st.sampled_from(list(RunStatus)), st.integers(1, 3), min_size=1)


def outcome(reports):
    arrivals = (
        facts_of(report, NOW + timedelta(seconds=order), Arrival()) for order, report in enumerate(reports)
    )
    facts = reduce(merge, arrivals)
    return facts.status, facts.ended_at


@given(endings, st.data())
def test_timed_reports_give_one_result_in_any_order_and_however_often_repeated(endings, data):
    reports = [
        RunReport(workflow="w", run_id="r", status=status, ended_at=NOW - timedelta(minutes=minutes))
        for status, minutes in endings.items()
    ]
    repeats = data.draw(st.lists(st.sampled_from(reports)))
    assert outcome(data.draw(st.permutations(reports + repeats))) == outcome(reports)


@given(st.lists(st.sampled_from(list(RunStatus)), min_size=1), st.data())
def test_repeating_an_untimed_report_changes_nothing(statuses, data):
    reports = [RunReport(workflow="w", run_id="r", status=status) for status in statuses]
    assert outcome([*reports, data.draw(st.sampled_from(reports))]) == outcome(reports)
