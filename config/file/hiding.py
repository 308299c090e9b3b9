"""Writing `${NAME}` wherever a variable's value would show. Any key may be given a secret."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from auditlog.models import LogEntry

from alerts.accounts.audit.actor import current_actor
from alerts.accounts.audit.trail import AuditedRow
from config.file.draft import Trail
from config.file.problems import FileProblem
from config.file.session import Applied

SHORTEST = 4  # a shorter value is no secret, and hiding `1` or `on` would garble every line
_WHOLE_WORD_BELOW = 12
_TELLING_START = 24  # so much of a value is enough to know it by, if the rest was cut off
# Or a variable would be a way to keep a grant out of the audit trail. They take only known words.
_RIGHTS = frozenset({"role", "is_active", "custom_permissions"})


class HiddenValues:
    def __init__(self, variables: Mapping[str, str]) -> None:
        spellings = {text: name for name, value in sorted(variables.items()) for text in _spellings(value)}
        self._spellings = sorted(spellings.items(), key=lambda pair: -len(pair[0]))
        starts = {re.escape(text[:_TELLING_START]) for text in spellings}
        self._start = re.compile("|".join(starts), re.IGNORECASE) if starts else None

    def in_text(self, text: str) -> str:
        """One pass, so that no name is itself taken for a value."""
        parts, done, position = [], 0, 0
        while self._start and (found := self._start.search(text, position)):
            position = found.start() + 1
            for spelling, name in self._spellings:
                if end := _end_of(spelling, text, found.start()):
                    parts += [text[done : found.start()], f"${{{name}}}"]
                    done = position = end
                    break
        return "".join([*parts, text[done:]])

    def in_problem(self, problem: FileProblem) -> FileProblem:
        return problem if problem.variable else problem._replace(message=self.in_text(problem.message))

    def in_outcome(self, outcome: Applied) -> Applied:
        if not self._start:
            return outcome
        changes = {
            change._replace(name=self.in_text(change.name)): list(map(self.in_text, details))
            for change, details in outcome.changes.items()
        }
        return Applied(changes, list(map(self.in_text, outcome.notes)), self.in_text)

    def in_audit_rows(self, after: int) -> None:
        """Those that the caller's transaction has written."""
        if not self._start:
            return
        changed = []
        for row in LogEntry.objects.filter(id__gt=after, actor_email=current_actor.get().name):
            _, name, changes = self._in_audited(AuditedRow(row.pk, row.object_repr, row.changes))
            if (name, changes) != (row.object_repr, row.changes):
                row.object_repr, row.changes = name, changes
                changed.append(row)
        LogEntry.objects.bulk_update(changed, ["object_repr", "changes"], batch_size=500)

    def in_trail(self, trail: Trail) -> Trail:
        if not self._start:
            return trail
        return {action: list(map(self._in_audited, rows)) for action, rows in trail.items()}

    def _in_audited(self, row: AuditedRow) -> AuditedRow:
        changes = row.changes and {
            field: pair if field in _RIGHTS else self._in_json(pair) for field, pair in row.changes.items()
        }
        return AuditedRow(row.pk, self.in_text(row.name), changes)

    def _in_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._in_json(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return list(map(self._in_json, value))
        if isinstance(value, str | int) and (shown := self.in_text(str(value))) != str(value):
            return shown
        return value


def _spellings(value: str) -> Iterator[str]:
    """As given, on one line, inside JSON or Python's quotes, and as the parts of a list."""
    value = value.strip()
    whole = (value, " ".join(value.split()), json.dumps(value)[1:-1], repr(value)[1:-1])
    for text in (*whole, *map(str.strip, value.split(","))) if len(value) >= SHORTEST else ():
        if len(text) >= SHORTEST:
            yield text


def _end_of(spelling: str, text: str, start: int) -> int:
    """Where the spelling ends if it starts here, whole or cut short; otherwise 0."""
    end = start + len(spelling)
    if text[start:end].lower() == spelling.lower():
        in_a_word = text[max(start - 1, 0) : start].isalnum() or text[end : end + 1].isalnum()
        return 0 if in_a_word and len(spelling) < _WHOLE_WORD_BELOW else end
    cut_at = text.find("…", start + _TELLING_START, end + 1)
    return cut_at + 1 if cut_at > 0 and spelling.lower().startswith(text[start:cut_at].lower()) else 0
