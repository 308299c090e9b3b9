"""Which columns of an export hold a run's fields, and what its words for an outcome mean."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from alerts.facts.workflows.models import UNDER_WAY, RunStatus
from alerts.facts.workflows.reports import read_status
from alerts.intake.files.rows import NO_VALUE, name_key
from alerts.intake.files.source import quoted
from alerts.intake.files.times import is_time

# Each field, and the other names that count when no column has its own.
FIELDS = {
    "workflow": ("workflow_name", "pipeline", "job", "job_name", "dag_id"),
    "run_id": ("dag_run_id", "run", "id"),
    "status": ("state",),
    "conclusion": ("result_state", "result", "outcome"),
    "started_at": ("start", "started", "start_date", "start_time", "run_started_at"),
    "ended_at": ("end", "ended", "end_date", "end_time", "finished_at", "finish_time", "completed_at"),
    "error": ("error_message",),
    "source": (),
    "attempt": ("try_number", "run_attempt"),
    "metadata_id": (),
    "url": (),
    "partition": (),
    "environment": (),
    "host": (),
}
REQUIRED = ("workflow", "run_id", "status")
TIMES = ("started_at", "ended_at")
TASK = "task"  # not stored: it shows that rows are parts of a run
_TASK_NAMES = (
    "task task_id task_name task_key map_index step step_id step_name step_key stage node_id unique_id"
)

# From GitHub's API or `gh run list --json`. Elsewhere `name` may be the run's own, and `updated_at` any time.
_GITHUB_SIGNS = frozenset({"conclusion", "databaseid", "headsha", "headbranch", "runstartedat"})
_GITHUB_NAMES = {
    "workflow": ("name",),
    "run_id": ("database_id",),
    "status": ("conclusion",),
    "ended_at": ("updated_at",),
}
_ONLY_ENDED = frozenset({"completed", "complete", "done", "finished", "terminated"})
_TOOLS_WORDS = {
    "startupfailure": RunStatus.FAILED,
    "requested": RunStatus.PENDING,
    "actionrequired": RunStatus.PENDING,
    "upstreamfailed": RunStatus.SKIPPED,
    **dict.fromkeys(("upforretry", "upforreschedule", "deferred"), RunStatus.RUNNING),
}
_NAMES_A_TIME = re.compile(r"time|date|(?:ed|_)_?at$", re.IGNORECASE)
_word = lru_cache(maxsize=256)(name_key)
_status_of = lru_cache(maxsize=256)(read_status)


@dataclass(frozen=True)
class Meanings:
    """What the user says of a file: each field's columns, and the status that a word stands for."""

    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    statuses: Mapping[str, str] = field(default_factory=dict)


class Layout:
    """How the cells under these names become a run. Raises ValueError, as do its methods."""

    def __init__(self, names: Sequence[str], meanings: Meanings) -> None:
        self.names, self._meanings = names, meanings
        self._keys = keys = [name_key(name) for name in names]
        self._is_github = not _GITHUB_SIGNS.isdisjoint(keys)
        self._statuses = {**_TOOLS_WORDS, **meanings.statuses}
        # Columns that the user named and the file lacks.
        self.absent = [
            name for own in meanings.columns.values() for name in own if name_key(name) not in keys
        ]
        self.columns = {name: found for name in FIELDS if (found := self._find(name))}
        self.missing = [name for name in REQUIRED if name not in self.columns]  # fields with no column
        used = {index for found in self.columns.values() for index in found}
        self.ignored = [index for index, name in enumerate(names) if name and index not in used]
        self.tasks = self._find(TASK) if TASK in meanings.columns else self._task_columns()
        self._single = [(name, found[0]) for name, found in self.columns.items() if len(found) == 1]
        self._joined = [(name, found) for name, found in self.columns.items() if len(found) > 1]

    def _find(self, name: str) -> list[int]:
        if (chosen := self._meanings.columns.get(name)) is None:
            known = (name, *FIELDS[name], *(_GITHUB_NAMES.get(name, ()) if self._is_github else ()))
            if self._is_github and name == "url":
                known = ("html_url", *known)  # the API's `url` is no page
            chosen = [usual for usual in known if name_key(usual) in self._keys][:1]
        keys = [key for key in map(name_key, chosen) if key in self._keys]
        if any(self._keys.count(key) > 1 for key in keys):
            raise ValueError(f"{name} is named twice")
        return [self._keys.index(key) for key in keys]

    def _task_columns(self) -> list[int]:
        names = [*_TASK_NAMES.split(), "job", "job_name"]
        if self._is_github and "runid" in self._keys:  # its list of jobs
            names.append("name" if "workflowname" in self._keys else "id")
        keys = set(map(name_key, names))
        return [index for index in self.ignored if self._keys[index] in keys]

    def fields(self, cells: Sequence[str], nulls: frozenset[str]) -> dict[str, str]:
        run = {name: cell for name, index in self._single if (cell := cells[index]) not in nulls}
        for name, found in self._joined:
            if parts := [cell for index in found if (cell := cells[index]) not in nulls]:
                run[name] = (" " if name in TIMES else ".").join(parts)
        return run

    def settle(self, run: dict[str, str], cells: Sequence[str]) -> None:
        """Gives the run its real status, unless that or its time would be a guess."""
        word, conclusion = run["status"], run.pop("conclusion", "")
        if _word(word) in _ONLY_ENDED and _word(word) not in self._statuses:
            if conclusion.lower() not in NO_VALUE:
                word = conclusion
            elif "conclusion" in self.columns or self._is_github:
                raise ValueError(
                    f"{quoted(word)} does not say how the run ended, and it has no conclusion;"
                    f" export that too, or give --status {_word(word)}=successful"
                )
        run["status"] = self._statuses.get(_word(word), word)
        try:
            status = _status_of(run["status"])
        except ValueError as error:
            raise ValueError(f"status: {error}; say what it means with --status WORD=STATUS") from None
        if (
            run.get("ended_at", "").lower() not in NO_VALUE
            or run.get("started_at", "").lower() not in NO_VALUE
        ):
            return
        if status not in UNDER_WAY and self._meanings.columns.get("ended_at") != []:
            for index in self.ignored:
                name, cell = self.names[index], cells[index]
                if (":" in cell or _NAMES_A_TIME.search(name) or not cell.isdigit()) and is_time(cell):
                    raise ValueError(
                        f"the run has no start or end, though {quoted(name)} holds a time;"
                        " name its column with --column ended_at=NAME or --column started_at=NAME"
                    )

    def why_not_runs(self, differing: Iterable[int]) -> str:
        """For rows of one run that differ in these columns."""
        tasks = [self.names[index] for index in differing]
        joined = "+".join([*(self.names[index] for index in self.columns["workflow"]), *tasks])
        return (
            f"a run has several rows, one for each {quoted(tasks[0])}, which do not tell its outcome;"
            f" export the runs, or make each task a workflow with --column 'workflow={joined}'"
        )


def add_meanings(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--column",
        type=_column,
        metavar="FIELD=NAME",
        help="where a field is; A+B joins two",
        action="append",
    )
    parser.add_argument(
        "--status", type=_status, metavar="WORD=STATUS", help="what a word means", action="append"
    )


def _column(text: str) -> tuple[str, list[str]]:
    name, equals, columns = text.partition("=")
    if not equals or name not in (*FIELDS, TASK):
        raise ArgumentTypeError(f"write FIELD=NAME, where FIELD is one of {', '.join([*FIELDS, TASK])}")
    return name, [column for column in columns.split("+") if column]


def _status(text: str) -> tuple[str, str]:
    word, _, status = text.rpartition("=")
    try:
        if name_key(word):
            return name_key(word), read_status(status)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
    raise ArgumentTypeError("write WORD=STATUS, such as neutral=skipped")
