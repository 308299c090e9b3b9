import pytest

from tests.support.chaos.checker import judge
from tests.support.chaos.faults import faults_of
from tests.support.chaos.receivers import MISBEHAVIOURS
from tests.support.chaos.report import account_of
from tests.support.chaos.stacks import Embedded, Production
from tests.support.chaos.storm import Storm


@pytest.mark.parametrize("shape", [Production, Embedded])
def test_every_promise_is_kept_under_one_fault_of_each_kind(shape, tmp_path):
    with shape(tmp_path) as stack:
        faults = len(faults_of(stack)) + len(MISBEHAVIOURS)
        evidence = Storm(stack, seed=1, faults=faults, failures=500).run()
    evidence.save(tmp_path)  # beside the processes' logs
    assert len(evidence.failures) >= 500
    objections = judge(evidence)
    assert not objections, f"See {tmp_path}\n{account_of(objections, evidence)}"
    assert stack.unplanned_exits == []
    assert stack.broken_requests() == []
