"""What GitHub and Airflow export is read right, or refused with the way out."""

import json
from datetime import UTC, datetime

import pytest

from alerts.intake.files import FileError, read_runs
from alerts.intake.files.columns import Meanings
from tests.support.exports import airflow_run, github_run, json_lines

SPAN = {
    "started_at": datetime(2026, 12, 1, 2, tzinfo=UTC),
    "ended_at": datetime(2026, 12, 1, 2, 9, tzinfo=UTC),
}
GITHUB = {"workflow": "Nightly", "run_id": "1", "status": "failure", **SPAN}
TASKS = json_lines(
    airflow_run("failed", id="a", task_id="load"), airflow_run("success", id="b", task_id="tidy")
)


@pytest.fixture
def read(save):
    return lambda text, **columns: [run for _, run in read_runs(save(text), meanings=Meanings(columns))]


@pytest.mark.parametrize(
    ("text", "run"),
    [
        (
            json_lines(github_run(1, "failure")),
            GITHUB | {"attempt": 2, "url": "https://github.com/acme/data/actions/runs/1"},
        ),
        (
            "conclusion,databaseId,name,startedAt,status,updatedAt,workflowName\n"
            "failure,1,Fix a typo,2026-12-01T02:00:00Z,completed,2026-12-01T02:09:00Z,Nightly\n",
            GITHUB,
        ),
        (
            json_lines(airflow_run("failed")),
            {
                "workflow": "orders",
                "run_id": "scheduled__2026-12-01T02:00:00+00:00",
                "status": "failed",
                **SPAN,
            },
        ),
    ],
    ids=["GitHub's API", "gh run list", "Airflow's API"],
)
def test_an_export_is_read_as_its_tool_means_it(read, text, run):
    assert read(text) == [run]


def test_a_conclusion_counts_only_where_the_status_says_no_more_than_that_it_ended(read):
    text = "job,id,status,result\na,1,Completed,startup_failure\na,2,ok,42 rows\na,3,queued,\n"
    assert [run["status"] for run in read(text)] == ["failed", "ok", "queued"]
    assert read("job,id,state\na,1,COMPLETED\n")[0]["status"] == "COMPLETED"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TASKS, "line 2: a run has several rows, one for each 'task_id'.*--column 'workflow=dag_id.task_id'"),
        (
            "workflow_name,run_id,name,status,conclusion\na,1,x,completed,failure\na,1,y,completed,success\n",
            "each 'name'",
        ),
        ("workflowName,databaseId,status\na,1,completed\n", "does not say how the run ended"),
        ("name,id,status,conclusion\na,1,completed,\n", "does not say how the run ended"),
        (json_lines(github_run(1, "neutral")), "'neutral' is not one of .*--status"),
        (json_lines(airflow_run("failed", start_date=None, end_date=None)), "'logical_date' holds a time"),
        ("job,id,status,when\na,1,failed,2026-12-01\n", "'when' holds a time.*--column ended_at="),
        ("job,id,status,createdAt\na,1,failed,1801404300\n", "'createdAt' holds a time"),
        ("name,id,state\nbrave-otter,1,failed\n", "no column called workflow.*--column"),
        (
            json.dumps({"total_count": 1, "workflow_runs": [github_run(1, None)]}, indent=2),
            r"jq -c '.workflow_runs\[\]'",
        ),
        (json.dumps({"dag_runs": [airflow_run("failed")], "total_entries": 1}), r"jq -c '.dag_runs\[\]'"),
    ],
)
def test_no_outcome_or_time_is_guessed(read, text, cause):
    with pytest.raises(FileError, match=cause):
        read(text)


def test_each_task_can_be_a_workflow(read):
    runs = read(TASKS, workflow=["dag_id", "task_id"])
    assert [(run["workflow"], run["status"]) for run in runs] == [
        ("orders.load", "failed"),
        ("orders.tidy", "success"),
    ]


def test_a_run_that_is_still_queued_needs_no_time(read):
    assert read(json_lines(airflow_run("queued", start_date=None, end_date=None)))[0]["status"] == "queued"


@pytest.mark.parametrize("text", [TASKS, "job,id,status\na,1,ok\n"])
def test_a_mistyped_column_is_named(read, text):
    with pytest.raises(FileError, match="called stoped"):
        read(text, ended_at=["stoped"])
