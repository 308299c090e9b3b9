"""Runs with the fields that the tools' own APIs give them."""

import json


def json_lines(*items):
    return "".join(f"{json.dumps(item)}\n" for item in items)


def github_run(number, conclusion):
    """An item of `workflow_runs` in GitHub's REST API."""
    return {
        "id": number,
        "name": "Nightly",
        "node_id": f"WFR_kwLO{number}",
        "head_branch": "main",
        "run_number": 40 + number,
        "status": "completed" if conclusion else "in_progress",
        "conclusion": conclusion,
        "workflow_id": 159038,
        "url": f"https://api.github.com/repos/acme/data/actions/runs/{number}",
        "html_url": f"https://github.com/acme/data/actions/runs/{number}",
        "pull_requests": [],
        "created_at": f"2026-12-0{number}T01:00:00Z",
        "updated_at": f"2026-12-0{number}T02:09:00Z",
        "run_attempt": 2,
        "run_started_at": f"2026-12-0{number}T02:00:00Z",
    }


def airflow_run(state, **fields):
    """An item of `dag_runs` in Airflow's API; with `task_id`, one of `task_instances`."""
    return {
        "dag_run_id": "scheduled__2026-12-01T02:00:00+00:00",
        "dag_id": "orders",
        "logical_date": "2026-12-01T01:00:00Z",
        "start_date": "2026-12-01T02:00:00Z",
        "end_date": "2026-12-01T02:09:00Z",
        "state": state,
        "conf": {},
        **fields,
    }
