import json

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import error_message_run, ownership_job, parent_run, schema_dataset
from openlineage.client.uuid import generate_new_uuid

from alerts.detection.judging import judge_backlog
from alerts.facts.events.models import Event
from alerts.incidents.alerts.models import Alert
from alerts.intake.openlineage.models import LineageRun
from tests.support.factories import make_token
from tests.support.lineage import JobRun, airflow_task, dataset, emit

pytestmark = pytest.mark.django_db


@pytest.fixture
def post(client):
    headers = {"Authorization": f"Bearer {make_token('reporter')}"}
    return lambda body, route="lineage": client.post(
        f"/api/v1/{route}", body, content_type="application/json", headers=headers
    )


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("options", [{}, {"compression": "gzip"}], ids=["plain", "gzip"])
def test_the_stock_client_reports_a_failure(live_server, options):
    auth = {"type": "api_key", "apiKey": make_token("reporter")}
    client = OpenLineageClient(
        config={"transport": {"type": "http", "url": live_server.url, "auth": auth, **options}}
    )
    root = Run(str(generate_new_uuid()))
    daily = Job(
        "demo", "daily", {"ownership": ownership_job.OwnershipJobFacet([ownership_job.Owner("finance")])}
    )
    facets = {
        "parent": parent_run.ParentRunFacet(parent_run.Run(root.runId), parent_run.Job("demo", "daily")),
        "errorMessage": error_message_run.ErrorMessageRunFacet("KeyError: 'id'", "python"),
    }
    schema = schema_dataset.SchemaDatasetFacet([schema_dataset.SchemaDatasetFacetFields("id", "bigint")])
    table = OutputDataset("postgres://db", "shop.orders", {"schema": schema})
    for state, run, job, outputs in [
        (RunState.START, root, daily, [table]),
        (RunState.FAIL, Run(str(generate_new_uuid()), facets), Job("demo", "daily.load"), []),
        (RunState.FAIL, root, daily, []),
    ]:
        client.emit(
            RunEvent(eventType=state, eventTime=timezone.now().isoformat(), run=run, job=job, outputs=outputs)
        )
    client.close()
    judge_backlog()
    alert = Alert.objects.get()
    assert (alert.title, alert.summary) == ("daily failed", "daily.load: KeyError: 'id'")
    assert (alert.asset.source, alert.asset.owners, alert.asset.tags) == ("demo", ["finance"], [])
    assert Event.objects.get().data["columns"] == [{"name": "id", "type": "bigint"}]


@pytest.mark.parametrize("time", ["10:00:00.123456789Z", "12:00:00.1+02:00", "10:00:00"])
def test_times_are_read_in_every_spelling(post, time):
    assert post(JobRun("load").event("FAIL") | {"eventTime": f"2026-03-01T{time}"}).status_code == 200
    assert f"{LineageRun.objects.get().ended_at:%H:%M:%S %Z}" == "10:00:00 UTC"


def test_a_batch_is_stored_whole_or_not_at_all(post):
    good, nameless = JobRun("load").event("FAIL"), JobRun("", run_id="1").event("FAIL")
    problems = post([good, nameless], "lineage/batch").json()["detail"]
    assert [(problem["index"], problem["field"]) for problem in problems] == [(1, "job.name")]
    assert not LineageRun.objects.exists()
    assert (
        post([good, {"eventTime": good["eventTime"], "aKindOfTheFuture": {}}], "lineage/batch").status_code
        == 204
    )
    assert LineageRun.objects.get().status == "failed"


def places(node):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield node, key
        yield from places(child)


JUNK = [
    None,
    "",
    " ",
    "\x00\ud800",
    "é" * 3_000,
    -1,
    10**30,
    float("nan"),
    True,
    [],
    [7],
    {},
    {"_deleted": True},
]


@given(st.data())
def test_a_failure_survives_any_facet_that_is_not_as_specified(data):
    table = dataset(
        "shop.orders",
        schema={"fields": [{"name": "a", "type": "struct", "fields": [{"name": "b", "type": "int"}]}]},
        ownership={"owners": [{"name": "ana"}]},
        tags={"tags": [{"key": "k", "value": "v"}]},
        dataQualityAssertions={
            "assertions": [{"assertion": "unique", "column": "a", "success": False, "actual": "1"}]
        },
        dataQualityMetrics={"rowCount": 1, "columnMetrics": {"a": {"nullCount": 0}}},
    )
    task = airflow_task(JobRun("daily", run_id=str(generate_new_uuid())))
    event = task.event("FAIL", 1, "Bad", inputs=[table], airflowState={"tasksState": {"load": "failed"}})
    event = json.loads(json.dumps(event))
    spots = [*places(event["run"]["facets"]), *places(event["job"]["facets"]), *places(event["inputs"])]
    for node, key in data.draw(st.lists(st.sampled_from(spots), min_size=1, max_size=6)):
        node[key] = data.draw(st.sampled_from(JUNK))
    emit(event, task.root.event("FAIL", 2))
    assert LineageRun.objects.get(run_id=task.run_id).status == "failed"
