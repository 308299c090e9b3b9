"""One broken source and one unrelated failure stay apart, in whatever order they are reported."""

import random
from datetime import timedelta

import pytest
from django.utils import timezone
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import error_message_run
from openlineage.client.uuid import generate_new_uuid

from alerts.detection.judging import judge_backlog
from alerts.incidents.causes.regroup import regroup
from alerts.intake.dbt.invocation import read_target
from tests.support.causes import incidents
from tests.support.factories import make_token, report, report_events
from tests.support.rules import make_hook, make_rule


def shuffled(reports, seed):
    return reports[::-1] if seed == 0 else random.Random(seed).sample(reports, len(reports))


@pytest.mark.django_db
@pytest.mark.parametrize("seed", range(3))
def test_dbt_with_a_stale_source_and_a_broken_model(dbt_target, http_receiver, seed):
    make_hook(http_receiver)
    make_rule(sources=["test_case"], triggers=[{"test_case_status": ["failed"]}])
    reports = read_target(dbt_target, "nightly")
    sends = [*((report_events, one) for one in reports.events), *((report, one) for one in reports.runs)]
    for send, one in shuffled(sends, seed):
        send(one)
        regroup()
    found = dict(incidents())
    assert found["warehouse.main.payments"] == ["nightly"]
    assert found["warehouse.main.customers.not_null_customers_email"] == []
    run, *tests = found["warehouse.raw.orders.freshness"]
    assert (run, [name.split(".")[2] for name in tests], len(found)) == (
        "nightly.freshness",
        ["orders"] * 3,
        3,
    )


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("seed", range(3))
def test_openlineage_from_the_stock_client(live_server, seed):
    jobs = [
        ("extract", ["crm.orders"], ["raw.orders"], 'column "discount_code" does not exist'),
        ("sync_ads", ["ads.spend"], ["raw.spend"], "401: the API key has expired"),
        ("clean", ["raw.orders", "shop.orders"], ["shop.orders"], "no rows for today"),  # a cycle
        ("revenue", ["shop.orders"], ["shop.revenue"], "revenue is 0"),
    ]
    start, events = timezone.now() - timedelta(hours=2), []
    for place, (name, inputs, outputs, error) in enumerate(jobs):
        run_id = str(generate_new_uuid())
        failed = {"errorMessage": error_message_run.ErrorMessageRunFacet(error, "python")}
        events += [
            RunEvent(
                eventType=state,
                eventTime=(start + timedelta(minutes=10 * place + minute)).isoformat(),
                run=Run(run_id, facets),
                job=Job("prod", name),
                inputs=[InputDataset("postgres://db", table) for table in inputs],
                outputs=[OutputDataset("postgres://db", table) for table in outputs],
            )
            for minute, state, facets in [(0, RunState.START, {}), (2, RunState.FAIL, failed)]
        ]
    auth = {"type": "api_key", "apiKey": make_token("reporter")}
    client = OpenLineageClient(config={"transport": {"type": "http", "url": live_server.url, "auth": auth}})
    for event in shuffled(events, seed):
        client.emit(event)
        judge_backlog()
        regroup()
    client.close()
    assert incidents() == [
        ("raw.orders", ["clean", "extract", "revenue", "shop.orders", "shop.revenue"]),
        ("raw.spend", ["sync_ads"]),
    ]
