from datetime import timedelta
from urllib.parse import unquote

import pytest

from alerts.sources.models import PollState
from tests.alerts.sources.scene import StandIn, ago, alerts, last_error, make_source, poll_now, runs
from tests.support.receivers import Answer

pytestmark = pytest.mark.django_db


def ms(**span):
    return int(ago(**span).timestamp() * 1000)


class OpenMetadata(StandIn):
    def __init__(self):
        super().__init__()
        self.ingestions, self.pipelines = {}, {}

    def ingest(self, state, name="mysql.metadata", **fields):
        times = {"timestamp": ms(minutes=3), "startDate": ms(minutes=3), "endDate": ms(minutes=1)}
        self.ingestions.setdefault(name, []).append(
            {"runId": state, "pipelineState": state, **times, **fields}
        )

    def run(self, status, name="airflow.load", **fields):
        row = {"timestamp": ms(minutes=3), "endTime": ms(minutes=1), "executionStatus": status, **fields}
        self.pipelines.setdefault(name, []).append(row)

    def respond(self, request, query):
        if request.headers["Authorization"] != "Bearer jwt":
            return Answer(401)
        is_ingestion = "ingestionPipelines" in request.path
        entities = self.ingestions if is_ingestion else self.pipelines
        if request.path.lower().endswith("pipelines"):
            rows = [
                {"fullyQualifiedName": name, "pipelineStatus": rows[-1] if "fields" in query else None}
                for name, rows in entities.items()
            ]
        else:
            start, end = int(query["startTs"]), int(query["endTs"])
            rows = [
                row
                for row in entities[unquote(request.path.split("/")[-2])]
                if start <= row["timestamp"] <= end
            ]
            if is_ingestion:
                return {"data": rows[: int(query.get("limit", 5))], "paging": {}}
        start = int(query.get("after", 0))
        after = {"after": str(start + 2)} if rows[start + 2 :] else {}
        return {"data": rows[start : start + 2], "paging": {"total": len(rows), **after}}


@pytest.fixture
def server():
    with OpenMetadata() as server:
        server.source = make_source("openmetadata", url=server.url("api"), token="jwt")
        PollState.objects.update(watched_since=ago(hours=1))
        yield server


def test_both_spellings_of_the_states_are_read_to_the_last_page(server):
    ingestions = {"queued": "pending", "running": "running", "success": "successful", "failed": "failed"}
    ingestions |= {"partialSuccess": "partial_success", "stopped": "aborted"}
    pipelines = {"Successful": "successful", "Failed": "failed", "Pending": "pending", "Skipped": "skipped"}
    for state in ingestions:
        server.ingest(state)
    for status in pipelines:
        server.run(status, name=status)
    server.run("Pending", name="started", taskStatus=[{"name": "a", "startTime": ms(minutes=2)}])
    poll_now()
    stored = runs("asset__type", "run_id", "asset__name", "status")
    assert {
        run_id: status for kind, run_id, _, status in stored if kind == "ingestion_pipeline"
    } == ingestions
    assert {name: status for kind, _, name, status in stored if kind == "pipeline"} == pipelines | {
        "started": "running"
    }
    said = server.source.provider.probe(server.source.settings)
    assert said == "OpenMetadata shows this bot ingestion pipelines: 1; pipelines: 5."


def test_times_are_milliseconds_and_names_are_encoded(server):
    ended = ago(minutes=2)
    server.ingest("success", name='mysql."a/b #1"', endDate=int(ended.timestamp() * 1000) + 250)
    poll_now()
    assert runs("asset__name", "ended_at") == [('mysql."a/b #1"', ended + timedelta(milliseconds=250))]


def test_failures_carry_their_errors(server):
    failures = [{"name": "shop.orders", "error": "PermissionError: denied", "stackTrace": "…"}]
    server.ingest("partialSuccess", status=[{"name": "Source", "errors": 12, "failures": failures}])
    server.run(
        "Failed",
        taskStatus=[{"name": "extract", "executionStatus": "Failed"}],
        error={"errorMessage": "Disk full"},
    )
    poll_now()
    assert runs("error") == [
        "Source: 12 failed\nshop.orders: PermissionError: denied",
        "Disk full\nFailed tasks: extract",
    ]


def test_a_status_that_is_written_twice_is_one_alert(server):
    filed = ms(minutes=9)
    for minutes in (2, 1):
        server.pipelines.clear()
        server.run("Failed", timestamp=filed, endTime=ms(minutes=minutes))
        poll_now()
    assert len(alerts()) == 1


def rewritten(server, *rows):
    """The status of one timestamp, as each row in turn, and each polled twice."""
    filed = ms(hours=20)
    for row in rows:
        server.pipelines.clear()
        server.run(**{"status": "Failed", "timestamp": filed, "endTime": None, **row})
        poll_now()
        poll_now()


def tasks(*spans):
    """From each task's start and end, in seconds ago."""
    times = [{"startTime": ms(seconds=start), "endTime": ms(seconds=end)} for start, end in spans]
    return {"taskStatus": times}


def test_a_run_whose_task_starts_after_its_end_has_failed_again(server):
    rewritten(server, tasks((900, 800), (800, 60)), tasks((900, 800), (40, 30)))
    assert alerts("run__attempt") == [1, 2]


def test_a_task_that_ends_long_after_its_run_failed_is_no_new_failure(server):
    rewritten(server, tasks((900, 800)), tasks((900, 800), (850, 30)))
    assert alerts("run__attempt") == [1]


@pytest.mark.parametrize("earlier", [[], [(900, 800)]])
def test_a_failed_task_whose_end_is_written_later_is_no_new_failure(server, earlier):
    ended = tasks(*earlier, (790, 700))
    *others, last = ended["taskStatus"]
    rewritten(
        server, {"timestamp": (filed := ms(minutes=20)), "taskStatus": [*others, last | {"endTime": None}]}
    )
    rewritten(server, {"timestamp": filed, **ended})
    assert alerts("run__attempt") == [1]


def test_without_task_times_a_much_later_end_is_a_new_failure(server):
    rewritten(server, {"endTime": ms(minutes=30)}, {"endTime": ms(minutes=1)})
    assert alerts("run__attempt") == [1, 2]


@pytest.mark.parametrize("between", ["Pending", "Successful"])
def test_without_any_time_a_failure_after_another_status_is_new(server, between):
    poll_now()
    rewritten(server, {}, {"status": between}, {})
    assert len(alerts()) == 2
    assert runs("status")[-1] == "failed"


def test_several_rows_under_one_timestamp_are_read_as_the_newest(server):
    filed = ms(hours=20)
    for status, times in [("Pending", {}), ("Failed", tasks((900, 800))), ("Failed", tasks((40, 30)))]:
        server.run(status, timestamp=filed, endTime=None, **times)
        server.pipelines["airflow.load"].reverse()
        poll_now()
        poll_now()
    assert runs("attempt", "status") == [(1, "failed"), (2, "failed")]


@pytest.mark.parametrize(
    ("writes", "attempts"),
    [
        ([("failed", 600), ("failed", 590)], [1]),  # by the workflow, and then by Airflow's callback
        ([("failed", 600), ("failed", 30)], [1, 2]),
        ([("failed", 60), ("running", 50), ("failed", 30)], [1, 2]),
    ],
)
def test_an_ingestion_that_is_run_again_keeps_its_id_and_start(server, writes, attempts):
    started = ms(minutes=20)
    for state, end in writes:
        server.ingestions.clear()
        server.ingest(state, runId="one", startDate=started, timestamp=started, endDate=ms(seconds=end))
        poll_now()
        poll_now()
    assert alerts("run__attempt") == attempts


@pytest.mark.parametrize("other", ["running", "failed"])
def test_several_rows_of_one_ingestion_are_read_as_the_newest(server, other):
    server.ingest(other, runId="one", endDate=ms(minutes=10))
    server.ingest("failed", runId="one")
    poll_now()
    poll_now()
    assert runs("attempt", "status") == [(1, "failed")]


def test_a_run_that_ended_before_we_began_is_ignored(server):
    server.run("Failed", timestamp=ms(hours=3), endTime=ms(hours=2))
    poll_now()
    assert runs("id") == []


def test_a_logical_date_a_month_back_does_not_hide_todays_failure(server):
    server.run("Failed", timestamp=ms(days=31), endTime=None, taskStatus=[{"endTime": ms(minutes=1)}])
    poll_now()
    assert alerts() == [("airflow.load failed", "open")]


def test_a_run_without_an_end_is_news_only_if_the_first_poll_did_not_see_it(server):
    server.run("Failed", timestamp=ms(days=2), endTime=None)
    poll_now()
    poll_now()
    assert alerts() == []
    server.run("Failed", timestamp=ms(hours=25), endTime=None)
    poll_now()
    assert len(alerts()) == 1


def test_a_pipeline_that_is_deleted_during_a_poll_does_not_stop_it(server):
    server.run("Failed", name="gone")
    server.run("Failed", name="kept")
    server.answer("/api/v1/pipelines/gone/status", status=404)
    poll_now()
    assert (alerts("title"), last_error()) == (["kept failed"], "")
