import pytest

from alerts.facts.events.models import Event
from alerts.facts.workflows.models import Run
from tests.support.factories import Api

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("at", ["2200-12-31T23:59:59-23:00", "1970-01-01T00:00:00+14:00"])
def test_a_time_that_only_its_zone_keeps_in_range_is_refused(at):
    event = {
        "eventType": "FAIL",
        "eventTime": at,
        "run": {"runId": "1"},
        "job": {"namespace": "n", "name": "j"},
    }
    answer = Api().post("lineage", event)
    assert (answer.status_code, answer.json()["detail"][0]["field"]) == (422, "eventTime")


def test_a_null_field_of_an_event_counts_as_left_out():
    warning = {"type": "test_result", "test": "t", "status": "warn", "severity": None, "is_bot": None}
    suite = {"type": "suite_run", "suite": "s", "status": None, "failed": 1}
    assert Api().post("events", [warning, suite]).status_code == 200
    stored = [(event.status, event.data["severity"]) for event in Event.objects.order_by("id")]
    assert stored == [("failed", "warning"), ("failed", "critical")]


@pytest.mark.parametrize("status", ["Failed.", "\uff46\uff41\uff49\uff4c"])
def test_a_status_is_read_as_people_type_it(status):
    Api().post("runs", {"workflow": "w", "run_id": "1", "status": status})
    assert Run.objects.get().status == "failed"
