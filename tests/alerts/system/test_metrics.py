import json
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from prometheus_client.parser import text_string_to_metric_families

from alerts.detection.expectations.configure import save_terms
from alerts.detection.expectations.models import Terms
from alerts.detection.smart.configure import save_settings
from alerts.detection.smart.policy import GLOBAL, Choices
from tests.support.factories import Api, make_workflow, report, run
from tests.support.programs import ROOT
from tests.support.silence import ago, batch, feed

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def scrape():
    families = text_string_to_metric_families(Api("viewer").client.get("/metrics").text)
    return {
        family.name: {
            s.labels.get("entity") or s.labels.get("pipeline") or s.labels.get("workflow"): s.value
            for s in family.samples
        }
        for family in families
    }


def test_metrics_need_a_token_that_may_read(client):
    assert client.get("/metrics").status_code == 401
    assert client.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert Api("reporter").client.get("/metrics").status_code == 403


def test_thresholds_in_force_stand_beside_the_observed_values():
    odd = 'in"voi\\ces'
    feed(
        *(batch(odd, at=ago(minutes=n), latency_ms=800, source_rows=200, target_rows=198) for n in range(30))
    )
    feed(batch("new", "other", rows=0))
    save_settings(
        {GLOBAL: Choices({"stall_minutes": 7}), make_workflow("other").pk: Choices({"drift_percent": 2})}
    )
    gauges = scrape()
    assert gauges["tocsin_smart_global_stall_seconds"] == {None: 420}
    assert gauges["tocsin_smart_stall_seconds"] == {"orders_cdc": 420, "other": 420}
    assert gauges["tocsin_smart_drift_percent"] == {"orders_cdc": 5, "other": 2}
    assert gauges["tocsin_entity_drift_percent"] == {odd: 1}
    assert gauges["tocsin_entity_rows"] == {odd: 1000, "new": 0}
    assert gauges["tocsin_entity_rows_low"] == {odd: 950}
    assert gauges["tocsin_entity_latency_spike_seconds"] == {odd: 2.4}


def test_run_expectations_stand_beside_the_latest_run():
    save_terms({make_workflow("load_orders").pk: Terms("0 13 * * *", longest=timedelta(hours=1))})
    report(run(status="successful", started_at=ago(minutes=5), ended_at=ago(minutes=3)))
    gauges = {name: values.get("load_orders") for name, values in scrape().items()}
    assert gauges["tocsin_workflow_longest_seconds"] == 3600
    assert gauges["tocsin_workflow_duration_seconds"] == pytest.approx(120, abs=5)
    assert -3600 <= gauges["tocsin_workflow_late_seconds"] < -3000


def test_a_scrape_costs_the_same_queries_for_any_number():
    def queries(count):
        feed(*(batch("e", f"p{n}") for n in range(count)))
        save_terms({make_workflow(f"p{n}").pk: Terms("@daily") for n in range(count)})
        with CaptureQueriesContext(connection) as captured:
            scrape()
        return len(captured)

    assert queries(2) == queries(20)


def test_the_dashboard_asks_only_for_gauges_that_exist():
    dashboard = json.loads((ROOT / "deploy" / "grafana-dashboard.json").read_text())
    used = set(re.findall(r"tocsin_\w+", json.dumps(dashboard)))
    assert used
    assert used <= set(scrape())
