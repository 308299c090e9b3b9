"""One run of `apply`: what it has changed, and what stands in its way."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple, Self

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError

from alerts.accounts.people.directory import Directory
from alerts.common.durations import spell_duration
from alerts.routing.people.warnings import NamedInAssets
from channels.text import cut, one_line
from config.client.remote.apply import MAX_PROBLEMS
from config.file.document import Document, Unreadable
from config.file.entry import Entry
from config.file.problems import ConfigurationError, FileProblem, Path, unknown
from config.file.referents import M, Referent, StoredNames
from config.file.rights import Can, anything
from config.file.values import clock_text, moment_text


class AppliedChange(NamedTuple):
    verb: str  # created, changed or deleted
    noun: str
    name: str


@dataclass
class Applied:
    changes: dict[AppliedChange, list[str]]  # with the details of each
    notes: list[str]
    without_values: Callable[[str], str] = str  # for whatever else is said of the same file


class Session:
    def __init__(self, document: Document, prune: bool, can: Can = anything) -> None:
        self.prune = prune
        self.can = can
        self.outcome = Applied({}, [])
        self.problems = set(document.problems)
        # By section: every name in the file, faulty entries included.
        self.declared: dict[str, set[str]] = defaultdict(set)
        # A section is applied before those that name its rows, so each kind is read when it is complete.
        self.stored = StoredNames()
        # By section: rows that have been checked, to be written together.
        self.inserts: dict[str, list[Any]] = {}
        self.updates: dict[str, list[Any]] = {}
        self.remarks: list[Callable[[], Iterable[str]]] = []  # to ask once the locks are given up
        self.named_in_assets = NamedInAssets()  # for pruning, by when the assets are written
        self.directory = Directory()  # for rules, by when the users and teams are written
        self._document = document
        self._paths: dict[int, Path] = {}

    def afresh(self) -> Self:
        """For one attempt at the same file."""
        attempt = copy(self)
        attempt.outcome, attempt.problems, attempt.stored = Applied({}, []), set(self.problems), StoredNames()
        attempt.inserts, attempt.updates, attempt.directory = {}, {}, Directory()
        attempt.remarks, attempt.named_in_assets = [], NamedInAssets()
        return attempt

    def place(self, entry: Entry, path: Path) -> None:
        self._paths[id(entry)] = path

    def place_with(self, entry: Entry, origin: Entry) -> None:
        """For an entry that was made from another, whose line its faults then name."""
        self.place(entry, self._paths[id(origin)])

    def line_of(self, entry: Entry) -> int:
        return self._document.locate(self._paths[id(entry)])[0]

    def refuse_at(self, path: Path, message: str) -> None:
        line, value = self._document.locate(path)
        if not isinstance(value, Unreadable):
            self.problems.add(FileProblem(line, message))
        if len(self.problems) >= MAX_PROBLEMS:
            raise ConfigurationError(self.problems)

    def refuse(self, entry: Entry, path: Path, message: str) -> None:
        """Note a fault at a path inside one of a section's entries. The run goes on, to find the others."""
        self.refuse_at((*self._paths[id(entry)], *path), message)

    def refuse_invalid(self, entry: Entry, invalid: ValidationError, keys: Mapping[str, str]) -> None:
        """`keys` translates the model's fields that the file calls something else."""
        for field, messages in invalid.message_dict.items():
            key = keys.get(field, field)
            self.refuse(entry, (key,), ("" if field == NON_FIELD_ERRORS else f"{key}: ") + " ".join(messages))

    def find(self, entry: Entry, path: Path, name: str, kind: Referent[M]) -> M | None:
        """What an entry refers to by name. Without it the run fails, so the caller only has to skip it."""
        among: Mapping[str, M] = self.stored[kind]
        declared = self.declared.get(kind.section)
        if declared is not None and name in declared:
            return among.get(name)  # missing only if its own entry was refused
        if name not in among:
            valid = dict.fromkeys([*among, *sorted(declared or ())])
            self.refuse(entry, path, unknown(kind.noun, name, valid))
        elif self.prune and declared is not None:
            message = f'"{name}" is not listed under {kind.section}, so --prune would delete it.'
            self.refuse(entry, path, message)
        else:
            return among[name]
        return None

    def created(self, noun: str, name: str) -> None:
        self.outcome.changes[AppliedChange("created", noun, name)] = []

    def is_new(self, noun: str, name: str) -> bool:
        return AppliedChange("created", noun, name) in self.outcome.changes

    def changed(self, noun: str, name: str, details: Iterable[str]) -> None:
        """Does nothing without details, or for what this run created. Details must hold no secret."""
        if (details := list(details)) and not self.is_new(noun, name):
            self.outcome.changes.setdefault(AppliedChange("changed", noun, name), []).extend(details)

    def deleted(self, noun: str, name: str, details: Iterable[str] = ()) -> None:
        self.outcome.changes.pop(AppliedChange("changed", noun, name), None)
        self.outcome.changes[AppliedChange("deleted", noun, name)] = list(details)

    def note(self, sentence: str) -> None:
        self.outcome.notes.append(sentence)


def difference(key: str, before: Any, after: Any) -> str:
    return f"{key}: {_shown(before)} -> {_shown(after)}"


def differences(before: Mapping[str, Any], after: Mapping[str, Any], prefix: str = "") -> list[str]:
    pairs = ((key, before.get(key), after.get(key)) for key in {**before, **after})
    return [difference(prefix + key, old, new) for key, old, new in pairs if old != new]


def assign(row: object, values: Mapping[str, Any], keys: Mapping[str, str]) -> list[str]:
    """Set the fields, and say which differ. `keys` translates those that the file calls something else."""
    details = []
    for field, value in values.items():
        if (before := getattr(row, field)) != value:
            details.append(difference(keys.get(field, field), before, value))
            setattr(row, field, value)
    return details


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return cut(one_line(value), 200) if value else "(none)"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, datetime):
        return moment_text(value)
    if isinstance(value, timedelta):
        return spell_duration(value)
    if isinstance(value, time):
        return clock_text(value)
    return _shown("" if value is None else str(value))
