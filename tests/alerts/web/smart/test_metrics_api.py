import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from alerts.detection.judging import judge_backlog
from alerts.detection.smart.history import forget_old_batches
from alerts.detection.smart.models import MEASURES, Batch, Entity, Pattern
from alerts.facts.backlog.models import Backlog
from tests.support.factories import Api
from tests.support.silence import ago, alerts, batch, feed

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
AT = "2027-01-04T11:59:00Z"


def test_a_batch_is_stored_before_it_is_answered_and_judged_afterwards():
    sample = batch(at=AT, latency_ms=850, source_rows=90210, target_rows=90198)
    assert Api("reporter").post("metrics", sample).json() == {"accepted": 1}
    assert Batch.objects.values_list(*MEASURES).get() == (1000, 850, 90210, 90198)
    judge_backlog()
    assert Pattern.objects.values_list("status", "rows", "latency_ms").get() == ("HEALTHY", 1000, 850)
    assert Api("viewer").post("metrics", sample).status_code == 403


@pytest.mark.parametrize("field", MEASURES)
def test_an_impossible_number_is_refused_with_its_place_and_nothing_is_stored(field):
    api = Api()
    for spelling in ("NaN", "Infinity", "-Infinity", "-1", '"NaN"', '"many"', "1e999", "9" * 400):
        body = json.dumps([batch(), batch(**{field: "?"})]).replace('"?"', spelling)
        answer = api.post("metrics", body)
        assert answer.status_code == 422, spelling
        assert [(fault["index"], fault["field"]) for fault in answer.json()["detail"]] == [(1, field)]
    assert not Entity.objects.exists()


def test_a_batch_from_a_broken_clock_is_refused():
    answer = Api().post("metrics", batch(at="2027-02-01T00:00:00Z"))
    assert answer.status_code == 422
    assert "clock" in answer.json()["detail"][0]["message"]


def test_a_repeat_is_not_stored_or_judged_again():
    drifted = batch(at=AT, source_rows=100, target_rows=50)
    feed(drifted, drifted)
    Api().post("metrics", drifted | {"rows": 5})
    assert not Backlog.objects.exists()
    assert Batch.objects.get().rows == 1000
    assert alerts() == [("ROW_COUNT_DRIFT_DETECTED", "open")]


def test_the_measures_of_one_batch_may_come_separately():
    feed(batch(at=AT), batch(at=AT, rows=None, latency_ms=5))
    feed(batch(at=AT, rows=None, source_rows=0, target_rows=9))
    assert Batch.objects.values_list(*MEASURES).get() == (1000, 5, 0, 9)
    assert alerts() == [("ROW_COUNT_DRIFT_DETECTED", "open")]


def test_a_late_batch_is_kept_and_changes_no_verdict():
    feed(batch(at=AT, source_rows=100, target_rows=100))
    feed(batch(at=ago(minutes=3), rows=1, source_rows=100, target_rows=1))
    assert (Batch.objects.count(), Pattern.objects.get().rows, alerts()) == (2, 1000, [])


def test_an_entity_goes_by_its_id_until_it_is_named():
    feed(batch(entity=4711))
    assert str(Entity.objects.get()) == "4711"
    feed(batch(entity=4711, entity_name="Invoices"))
    feed(batch(entity=4711))
    assert str(Entity.objects.get()) == "Invoices"


def test_storing_and_judging_take_the_same_queries_for_any_number():
    def queries(count):
        with CaptureQueriesContext(connection) as captured:
            feed(*(batch(f"e{n}", f"p{count}-{n % 7}", source_rows=9, target_rows=1) for n in range(count)))
        return len(captured)

    assert queries(10) == queries(1000)
    assert len(alerts()) == 1010


def test_thirty_days_before_each_entitys_last_batch_are_kept():
    feed(*(batch("live", at=ago(days=days)) for days in (0, 29, 32)))
    feed(*(batch("stopped", at=ago(days=days)) for days in (100, 129, 132)))
    forget_old_batches()
    assert sorted((ago() - at).days for at in Batch.objects.values_list("at", flat=True)) == [0, 29, 100, 129]
