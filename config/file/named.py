"""What the sections of users and teams share."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from auditlog.diff import model_instance_diff
from django.core.exceptions import ValidationError

from alerts.accounts.audit.trail import Action, AuditedRow, record
from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.accounts.people.models import Team
from config.file.draft import Draft
from config.file.referents import Referent
from config.file.section import ALREADY_CHECKED, E, ModelSection
from config.file.session import Session

H = TypeVar("H", bound=User | Team)


class NewRow(NamedTuple):
    entry: Any
    row: Any
    audited: dict[str, Any]


class NamedSection(ModelSection[E, H]):
    """A first file may list thousands, so the new ones are checked beforehand and inserted together."""

    referent: Referent[H]

    @abstractmethod
    def plain_values(self, entry: E) -> dict[str, Any]:
        """Of the fields that refer to no other row."""

    @abstractmethod
    def insert(self, new: Sequence[NewRow], session: Session) -> None: ...

    def is_whole(self, entry: E) -> bool:
        """Whether `insert` leaves nothing of it to `apply_entry`."""
        return True

    def draft(self, entries: Sequence[E], draft: Draft) -> None:
        taken, new = {name.casefold() for name in draft.stored[self.referent]}, []
        for entry in entries:
            name = getattr(entry, self.named_by)
            if name.casefold() not in taken:
                taken.add(name.casefold())
                row = self.model(**{self.named_by: name}, **self.plain_values(entry))
                with suppress(ValidationError):  # `apply_entry` meets the fault again, and names it
                    self.prepare(row)
                    new.append(NewRow(entry, row, model_instance_diff(None, row) or {}))
        draft.prepared[self.key] = new

    def prepare(self, row: H) -> None:
        row.full_clean(exclude=ALREADY_CHECKED, validate_unique=False, validate_constraints=False)

    def apply(self, entries: Sequence[E], session: Session) -> None:
        if new := session.prepared[self.key]:
            self.insert(new, session)
            record(
                Action.CREATED, self.model, [AuditedRow(row.pk, str(row), audited) for _, row, audited in new]
            )
        for one in new:
            session.created(self.noun, getattr(one.row, self.named_by))
        done = {id(one.entry) for one in new if self.is_whole(one.entry)}
        if rest := [entry for entry in entries if id(entry) not in done]:
            super().apply(rest, session)

    def verify(self, entries: Sequence[E], session: Session) -> None:
        """At the end, so that one file can pass a name from one holder to another."""
        directory = Directory()
        stored = {one.names[0]: one for one in (directory.users if self.model is User else directory.teams)}
        for entry in entries:
            try:
                directory.check_names(stored[getattr(entry, self.named_by)])
            except ValidationError as clash:
                session.refuse_invalid(entry, clash, self.keys)
