from base64 import b64decode, b64encode
from datetime import timedelta
from urllib.parse import unquote

import pytest

from alerts.intake.sources.models import PollState
from alerts.intake.sources.tool import SourceError
from tests.support.receivers import Answer
from tests.support.sources import StandIn, ago, alerts, last_error, left_out, make_source, poll_now, runs

pytestmark = pytest.mark.django_db


def ms(**span):
    return int(ago(**span).timestamp() * 1000)


class OpenMetadata(StandIn):
    """Its status lists follow the server's `IngestionPipelineRepository` and `PipelineRepository`."""

    is_recent = False  # older versions ignore `limit` on statuses
    history_is_too_long = False

    def __init__(self):
        super().__init__()
        self.ingestions, self.pipelines = {}, {}
        self.queued = []  # what its orchestrator adds to each ingestion's list, whatever the range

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
            return self._entities(entities, query, "pipelineStatuses" if is_ingestion else "pipelineStatus")
        start, end = int(query["startTs"]), int(query["endTs"])
        if start == 0 and self.history_is_too_long:
            return Answer(504)
        if (stored := entities.get(name := unquote(request.path.split("/")[-2]))) is None:
            return Answer(404, body={"code": 404, "message": f"pipeline instance for {name} not found"})
        rows = sorted(
            (row for row in stored if start <= row["timestamp"] <= end), key=filed_under, reverse=True
        )
        rows = self.queued + rows if is_ingestion else rows
        total = len(rows)
        if self.is_recent and "limit" in query:
            rows = rows[: int(query["limit"])]
        if is_ingestion or not self.is_recent:  # the range is given back as cursors, and none is taken
            return listing(rows, len(rows), before=start, after=end)
        if "limit" not in query or not rows:
            return listing(rows, total)
        return listing(rows, total, before=filed_under(rows[0]), after=filed_under(rows[-1]))

    def _entities(self, entities, query, field):
        if query.get("fields", field) != field:
            return Answer(400, body={"code": 400, "message": f"Invalid field name {query['fields']}"})
        after = b64decode(query.get("after", "")).decode()
        names = [name for name in sorted(entities) if name > after]
        page = names[: min(int(query.get("limit", 10)), 2)]  # short pages, so that there are several
        rows = [
            {"fullyQualifiedName": name}
            | ({field: max(entities[name], key=filed_under)} if "fields" in query else {})
            for name in page
        ]
        return listing(rows, len(entities), **({"after": page[-1]} if names != page else {}))


def filed_under(row):
    return row["timestamp"]


def listing(rows, total, **cursors):
    encoded = {name: b64encode(str(cursor).encode()).decode() for name, cursor in cursors.items()}
    return {"data": rows, "paging": {**encoded, "total": total}}


@pytest.fixture
def server():
    with OpenMetadata() as server:
        server.source = make_source("openmetadata", url=server.url("api"), token="jwt")
        PollState.objects.update(watched_since=ago(hours=1))
        yield server


@pytest.mark.parametrize("is_recent", [False, True])
def test_both_spellings_of_the_states_are_read_to_the_last_page(server, is_recent):
    server.is_recent = is_recent
    ingestions = {"queued": "pending", "running": "running", "success": "successful", "failed": "failed"}
    ingestions |= {"partialSuccess": "partial_success", "stopped": "aborted"}
    pipelines = {"Successful": "successful", "Failed": "failed", "Pending": "pending", "Skipped": "skipped"}
    for state in ingestions:
        server.ingest(state)
    for status in pipelines:
        server.run(status, name=status)
    server.run("Pending", name="started", taskStatus=[{"name": "a", "startTime": ms(minutes=2)}])
    poll_now()
    assert last_error() == ""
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


@pytest.mark.parametrize(
    "path", ["pipelines/airflow.load/status", "services/ingestionPipelines/mysql.metadata/pipelineStatus"]
)
def test_the_connection_test_fails_where_a_poll_would(server, path):
    server.run("Failed")
    server.ingest("failed")
    server.answer(f"/api/v1/{path}", status=403)
    with pytest.raises(SourceError, match="403"):
        server.source.provider.probe(server.source.settings)


def old_runs(server, count):
    for days in range(10, 10 + count):
        server.run("Failed", timestamp=ms(days=days), endTime=ms(days=days - 1))
    server.run("Failed", timestamp=ms(days=9), endTime=None)
    server.run("Successful", endTime=ms(minutes=30))


def test_a_rerun_of_an_old_date_is_one_alert_and_the_rest_of_history_none(server):
    old_runs(server, 5)
    server.ingest("success", timestamp=ms(days=40), endDate=ms(days=40))
    poll_now()
    server.pipelines["airflow.load"][0] |= {"endTime": ms(minutes=1)}
    server.ingestions["mysql.metadata"][0] |= {"pipelineState": "failed", "endDate": ms(minutes=1)}
    poll_now()
    poll_now()
    assert sorted(alerts()) == [("airflow.load failed", "open"), ("mysql.metadata failed", "open")]
    assert len(runs("id")) == 3


def test_a_long_history_is_read_less_often_and_its_rerun_still_found(clock, server):
    old_runs(server, 358)
    poll_now()
    server.pipelines["airflow.load"][0] |= {"endTime": ms(seconds=1)}
    for _ in range(3):
        clock.shift(timedelta(minutes=21))
        assert alerts() == []
        poll_now()
    assert alerts() == [("airflow.load failed", "open")]
    assert sum("startTs=0&" in request.query for request in server.requests) == 2


def test_a_history_that_cannot_be_sent_hides_no_recent_failure(server):
    server.history_is_too_long = True
    server.run("Failed")
    poll_now()
    assert (alerts("title"), last_error()) == (["airflow.load failed"], "")


def test_an_ingestion_that_its_orchestrator_queues_again_is_a_new_attempt_only_once_it_runs(server):
    server.ingest("failed", runId="one")
    server.queued = [{"runId": "one", "pipelineState": "queued", "timestamp": ms(days=40)}]
    server.queued.append({"runId": "manual__2027-01-02", "pipelineState": "queued"})
    poll_now()
    poll_now()
    assert sorted(runs("run_id", "attempt", "status")) == [
        ("manual__2027-01-02", 1, "pending"),
        ("one", 1, "failed"),
    ]


def test_odd_statuses_hold_up_no_other(server):
    server.ingest("failed", name="odd", status=[{"name": "Source", "errors": "many"}])
    server.ingest("failed", name="plain")
    server.run("Failed", name=" ")
    server.run(
        "Failed", name="tasks", taskStatus=[{"name": None}, {"name": "b", "executionStatus": "Failed"}]
    )
    poll_now()
    assert sorted(alerts("asset__name")) == ["odd", "plain", "tasks"]
    assert "Failed tasks: b" in runs("error")
    assert (last_error(), "The status.0 of runId=failed" in left_out()) == ("", True)
