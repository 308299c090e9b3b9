"""A stand-in for Airflow's REST API. Its fields and defaults are those of 2.11.0 and 3.4.1."""

from base64 import b64encode
from datetime import datetime, timedelta
from urllib.parse import unquote

from tests.support.receivers import Answer
from tests.support.sources import StandIn, ago

RUN_ID = "scheduled__2027-01-02T02:00:00+00:00"
PASSWORD = "correct-horse"
LOGS = {
    2: "worker-1\n[2027-01-02T02:00:04.1+0000] {python.py:1} INFO - Loading\n"
    "[2027-01-02T02:00:05.1+0000] {taskinstance.py:3313} ERROR - Task failed with exception\n"
    "Traceback (most recent call last):\n  File \"dag.py\", line 7, in load\nKeyError: 'id'\n"
    "[2027-01-02T02:00:06.1+0000] {standard_task_runner.py:124} ERROR - Failed to execute job 3\n",
    3: {
        "content": [
            {"event": "::group::Log message source details", "sources": ["/logs/1.log"]},
            {
                "event": "Task failed with exception",
                "level": "error",
                "error_detail": [{"exc_type": "KeyError", "exc_value": "'id'", "frames": [{"name": "load"}]}],
            },
            {"event": "Callback failed", "level": "error", "error_detail": [{"exc_type": "OSError"}]},
        ]
    },
}


class Airflow(StandIn):
    largest_page = 100
    default_zone = "UTC"  # which it gives as the zone of every DAG
    expires_at = None  # the path at whose next request the token has run out

    def __init__(self, major):
        super().__init__()
        self.major, self.runs, self.tasks = major, {}, []
        self.dags, self.assets, self.broken_files, self.token = {}, [], [], "session-jwt"

    def dag(self, name, schedule=None, next_run=None, owners="airflow", tags=(), **fields):
        next_run = next_run and next_run.isoformat()
        shared = {
            "dag_id": name,
            "description": None,
            "is_paused": False,
            "has_import_errors": False,
            "fileloc": f"/opt/airflow/dags/{name}.py",
            "tags": [{"name": tag} for tag in tags],
        }
        if self.major == 3:
            own = {
                "owners": [owner.strip() for owner in owners.split(",")],
                "is_stale": False,
                "relative_fileloc": f"{name}.py",
                "timetable_summary": schedule and str(schedule),
                "next_dagrun_logical_date": next_run,
                "next_dagrun_run_after": next_run,
            }
        else:
            interval = schedule and {"__type": "CronExpression", "value": schedule}
            if isinstance(schedule, timedelta):
                interval = {"__type": "TimeDelta", "days": schedule.days, "seconds": schedule.seconds}
            own = {
                "owners": owners.split(","),
                "is_active": True,
                "schedule_interval": interval,
                "next_dagrun": next_run,
                "next_dagrun_create_after": next_run,
            }
        self.dags[name] = shared | own | fields

    def delete_file(self, name):
        self.dags[name] |= {"is_stale": True} if self.major == 3 else {"is_active": False}
        self.broken_files = [file for file in self.broken_files if not file.endswith(f"{name}.py")]

    def break_file(self, name):
        self.delete_file(name)
        self.dags[name]["has_import_errors"] = True
        self.broken_files.append(self.dags[name]["relative_fileloc" if self.major == 3 else "fileloc"])

    def asset(self, producer, consumer):
        consumers = {"scheduled_dags" if self.major == 3 else "consuming_dags": [{"dag_id": consumer}]}
        tasks = [{"dag_id": producer, "task_id": "write"}]
        self.assets.append({"id": len(self.assets) + 1, "producing_tasks": tasks, **consumers})

    def run(self, state, dag="load", run_id=RUN_ID, ended=None, failed_task="extract"):
        under_way = state in ("queued", "running")
        ended = None if under_way else (ended or ago(seconds=1))
        started = None if state == "queued" else (ended or ago()) - timedelta(minutes=1)
        of_run = {"dag_id": dag, "dag_run_id": run_id, "end_date": ended and ended.isoformat()}
        fields = {"state": state, "start_date": started and started.isoformat(), "logical_date": None}
        self.runs[dag, run_id] = (ended or ago(), of_run | fields)
        self.tasks = [task for task in self.tasks if (task["dag_id"], task["dag_run_id"]) != (dag, run_id)]
        if state == "failed" and failed_task:
            self.fail_task(failed_task, dag, run_id)
            self.fail_task("publish", dag, run_id, state="upstream_failed")

    def fail_task(self, name, dag="load", run_id=RUN_ID, **fields):
        self.tasks.append(self.runs[dag, run_id][1] | {"task_id": name, "state": "failed", **fields})

    def respond(self, request, query):
        prefix = f"/api/v{self.major - 1}"
        if request.path == f"{prefix}/version":
            return {"version": self.major}
        if request.path == "/auth/token" and self.major == 3:
            right = request.json == {"username": "tocsin", "password": PASSWORD}
            return Answer(201, {"access_token": self.token}) if right else Answer(401, {"detail": "Invalid"})
        if not request.path.startswith(prefix):
            return Answer(404)
        if request.path == self.expires_at:
            self.token, self.expires_at = "next-jwt", None
        login = (
            f"Bearer {self.token}"
            if self.major == 3
            else "Basic " + b64encode(f"tocsin:{PASSWORD}".encode()).decode()
        )
        if request.headers["Authorization"] != login:
            return Answer(401, {"detail": "Token Expired"} if self.major == 3 else {"title": "Unauthorized"})
        kind, *path = map(unquote, request.path.removeprefix(prefix + "/").split("/"))
        if not path:
            return self.listing(kind, query)
        dag, part, *rest = path
        if part == "details":
            return self.dags[dag] | {"timezone": self.default_zone}
        if not rest:
            since = datetime.fromisoformat(query.get("updated_at_gte", "2000-01-01T00:00Z"))
            return self.page("dag_runs", [run for at, run in self.runs.values() if at >= since], query)
        if "logs" in rest:
            return LOGS[self.major]
        own = [
            task
            for task in self.tasks
            if dag == "~" or (task["dag_id"], task["dag_run_id"]) == (dag, rest[0])
        ]
        return self.page("task_instances", [task for task in own if task["state"] == query["state"]], query)

    def listing(self, kind, query):
        if kind == ("assets" if self.major == 3 else "datasets"):
            return self.page(kind, self.assets, query)
        if kind == "importErrors":
            return self.page("import_errors", [{"filename": file} for file in self.broken_files], query)
        if kind != "dags":
            return Answer(404)
        dags = [dag for _, dag in sorted(self.dags.items())]
        if query.get("exclude_stale" if self.major == 3 else "only_active") != "false":
            dags = [dag for dag in dags if dag.get("is_active", not dag.get("is_stale"))]
        return self.page("dags", dags, query)

    def page(self, key, items, query):
        size = min(int(query["limit"]), self.largest_page)
        return {key: items[int(query.get("offset", 0)) :][:size], "total_entries": len(items)}

    def log_requests(self):
        return [request.path for request in self.requests if "/logs/" in request.path]
