"""Why a DAG run failed. The API says so only in the logs of its tasks."""

import re

from pydantic import BaseModel

from alerts.intake.sources.tool import SourceError
from alerts.intake.sources.tools.airflow.api import AirflowApi, AirflowTask, DagRun
from alerts.intake.sources.web import RefusedError, segment
from channels.text import names_an_error

TASKS_NAMED = 10
FRAMES_SHOWN = 8
# Airflow 2 starts each entry with the time and the place, then the level.
_ENTRY = re.compile(r"^\[\d{4}-[^\]\n]*\] \{[^}\n]*\} ([A-Z]+) - ", re.MULTILINE)
_TRACEBACK = "Traceback (most recent call last)"


class Frame(BaseModel):
    filename: str = ""
    lineno: int | None = None
    name: str = ""


class Raised(BaseModel):
    exc_type: str = ""
    exc_value: str = ""
    frames: list[Frame] = []

    def __str__(self) -> str:
        frames = [f'  File "{f.filename}", line {f.lineno}, in {f.name}' for f in self.frames[-FRAMES_SHOWN:]]
        return "\n".join([f"{_TRACEBACK}:", *frames, f"{self.exc_type}: {self.exc_value}"])


class TaskLogLine(BaseModel):
    event: str = ""
    level: str | None = None
    error_detail: list[Raised] | None = None


class Log(BaseModel):
    content: list[TaskLogLine | str]


def error_of(api: AirflowApi, run: DagRun) -> str:
    """The tasks that failed, and the exception of the first. `upstream_failed` ones only followed it."""
    tasks = sorted(
        api.failed_tasks_of(run), key=lambda task: task.end_date.timestamp() if task.end_date else 0
    )
    if not tasks:
        return "No task failed: the run timed out, or someone marked it as failed"
    names = ", ".join(map(_name, tasks[:TASKS_NAMED]))
    more = f" and {len(tasks) - TASKS_NAMED} more" if len(tasks) > TASKS_NAMED else ""
    try:
        exception = _exception(api, tasks[0])
    except SourceError as error:
        exception = f"(Its log could not be read. {error})" if isinstance(error, RefusedError) else ""
    return f"{'Tasks' if tasks[1:] else 'Task'} {names}{more} failed\n{exception}"


def _name(task: AirflowTask) -> str:
    return task.task_id if task.map_index < 0 else f"{task.task_id}[{task.map_index}]"


def _exception(api: AirflowApi, task: AirflowTask) -> str:
    path = f"{task.path}/taskInstances/{segment(task.task_id)}/logs/{task.try_number}"
    query = {"full_content": "true", "map_index": task.map_index}
    if api.major == 2:
        return _last_error(_entries(api.send("GET", path, query, accept="text/plain").text))
    return _last_error(
        [entry for entry in api.get(Log, path, **query).content if isinstance(entry, TaskLogLine)]
    )


def _entries(text: str) -> list[TaskLogLine]:
    _, *parts = _ENTRY.split(text)
    return [
        TaskLogLine(level=level, event=event) for level, event in zip(parts[::2], parts[1::2], strict=True)
    ]


def _last_error(entries: list[TaskLogLine]) -> str:
    errors = [entry for entry in entries if (entry.level or "").lower() in ("error", "critical")]
    # What fails after the task itself, such as a callback or the runner, is logged later.
    for entry in [e for e in errors if e.event.startswith("Task failed with exception")] or errors[::-1]:
        if entry.error_detail:
            return str(entry.error_detail[0])  # the rest are its causes
        if _TRACEBACK in entry.event:
            return entry.event[entry.event.index(_TRACEBACK) :]
    named = [entry for entry in errors if names_an_error(entry.event)] or errors
    return named[-1].event if named else ""
