from collections import Counter

import pytest

from tests.support.chaos.checker import Arrival, Evidence, judge
from tests.support.chaos.faults import faults_of
from tests.support.chaos.receiver import MISBEHAVIOURS
from tests.support.chaos.stacks import Embedded, Production
from tests.support.chaos.storm import Storm


@pytest.mark.parametrize("shape", [Production, Embedded])
def test_nothing_is_lost_or_repeated_under_one_fault_of_each_kind(shape, tmp_path):
    with shape(tmp_path) as stack:
        evidence = Storm(
            stack, seed=1, faults=len(faults_of(stack)) + len(MISBEHAVIOURS), failures=2_000
        ).run()
    verdict = judge(evidence)
    assert len(evidence.accepted) >= 2_000
    assert verdict.holds, verdict
    assert stack.unplanned_exits == []


def arrival(at, message_id="m", answer="ok", created_at=100):
    return Arrival(at, "hook", message_id, created_at, ("r",), answer)


@pytest.mark.parametrize(
    ("arrivals", "marked", "acknowledged_at", "objection"),
    [
        ([arrival(101)], 0, None, None),
        ([], 0, None, "lost"),
        ([arrival(101, answer="silent")], 0, None, "lost"),
        ([arrival(101, answer="refused"), arrival(106)], 0, None, None),
        ([arrival(101, answer="silent"), arrival(106)], 1, None, None),
        ([arrival(101, answer="silent"), arrival(106)], 0, None, "unexplained_repeats"),
        ([arrival(101), arrival(106, "another")], 1, None, "unexplained_repeats"),
        ([arrival(101)], 0, 100.5, None),
        ([arrival(101)], 0, 99, "sent_after_acknowledgement"),
        ([arrival(101, answer="refused"), arrival(106)], 0, 100.5, "sent_after_acknowledgement"),
        ([arrival(101, answer="refused"), arrival(160)], 0, 120, "sent_after_acknowledgement"),
    ],
)
def test_the_checker_objects_to_each_kind_of_fault_and_to_nothing_else(
    arrivals, marked, acknowledged_at, objection
):
    acknowledged = {"r": acknowledged_at} if acknowledged_at else {}
    verdict = judge(Evidence({"r": {"hook"}}, set(acknowledged), acknowledged, arrivals, Counter(m=marked)))
    objections = [name for name, found in verdict._asdict().items() if found and name != "marked_repeats"]
    assert objections == ([objection] if objection else [])
