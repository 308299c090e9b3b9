import pytest

from alerts.common.fields import MAX_ERROR
from alerts.facts.workflows.models import Run
from tests.support.factories import report, run

pytestmark = pytest.mark.django_db
TRACEBACK = "Traceback (most recent call last):\n" + '  File "load.py", line 3\n' * 200 + "KeyError: 'id'"


def test_failed_steps_supply_the_error_and_a_late_start_leaves_them():
    steps = [
        {"name": "extract", "status": "ok"},
        {"name": "load", "status": "error", "error": TRACEBACK, "asset": {"name": "shop.orders"}},
    ]
    failure = run(steps=steps)
    report(failure, failure)
    report(failure | {"status": "running", "steps": []})
    stored = Run.objects.get()
    assert stored.alerts.get(kind="run_failed").summary == "load: KeyError: 'id'"
    assert list(stored.steps.values_list("name", "asset__name")) == [("load", "shop.orders")]


def test_thousands_of_failed_steps_fit_one_error():
    report(run(steps=[{"name": f"task {n}", "status": "failed", "error": TRACEBACK} for n in range(2_000)]))
    error = Run.objects.get().error
    assert len(error) <= MAX_ERROR
    assert error.endswith("In all, 2,000 failed and 0 skipped.")
