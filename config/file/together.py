"""Sections that may list thousands of rows, and so write them in sets while others wait for the lock."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

from auditlog.diff import model_instance_diff
from django.core.exceptions import ValidationError

from alerts.accounts.audit.trail import Action, AuditedRow, record
from config.file.draft import Draft
from config.file.section import ALREADY_CHECKED, E, M, ModelSection
from config.file.session import Session
from deliveries.db.sql import update_rows


class CheckedRow(NamedTuple):
    """One that is sound, and yet to be written."""

    entry: Any
    row: Any
    audited: dict[str, Any]  # before and after, by field


class BulkSection(ModelSection[E, M]):
    """No signal is sent for these writes, so `insert` and `updated` do what its receivers would."""

    @abstractmethod
    def new_rows(self, entries: Sequence[E], draft: Draft) -> Sequence[tuple[E, M]]:
        """Those that `insert` can store. Any other entry is left to `apply_entry`."""

    @abstractmethod
    def insert(self, new: Sequence[CheckedRow], session: Session) -> None: ...

    def is_whole(self, entry: E) -> bool:
        """Whether `insert` leaves nothing of it to `apply_entry`."""
        return True

    def updated(self, changed: Sequence[CheckedRow], session: Session) -> None:
        """After the fields of the rows that went through `save_later` are written."""

    def draft(self, entries: Sequence[E], draft: Draft) -> None:
        draft.inserts[self.key] = new = []
        for entry, row in self.new_rows(entries, draft):
            try:
                _check(row)
            except ValidationError:
                continue  # `apply_entry` meets the fault again, and names it
            new.append(CheckedRow(entry, row, self.first_audited(row)))

    def first_audited(self, row: M) -> dict[str, Any]:
        return model_instance_diff(None, row) or {}

    def apply(self, entries: Sequence[E], session: Session) -> None:
        if new := session.inserts[self.key]:
            self.insert(new, session)
            self._record(Action.CREATED, new)
        for one in new:
            session.created(self.noun, getattr(one.row, self.named_by))
        done = {id(one.entry) for one in new if self.is_whole(one.entry)}
        changed = session.updates[self.key] = []
        if rest := [entry for entry in entries if id(entry) not in done]:
            super().apply(rest, session)
        if changed:
            self._update(changed)
            self.updated(changed, session)
            self._record(Action.CHANGED, changed)

    def save_later(
        self, entry: E, row: M, values: Mapping[str, Any], session: Session, details: Sequence[str] = ()
    ) -> bool:
        """As `save`, for a stored row. It is written with the others, at the end of the section."""
        before = copy(row)

        def keep(row: M) -> None:
            _check(row)
            session.updates[self.key].append(CheckedRow(entry, row, model_instance_diff(before, row) or {}))

        return self.save(entry, row, values, session, details, keep)

    def _update(self, changed: Sequence[CheckedRow]) -> None:
        """Only the fields that differ, so that what someone saves of the others meanwhile stays."""
        by_field = defaultdict(list)
        for one in changed:
            for field in one.audited:
                by_field[field].append((one.row.pk, one.row.serializable_value(field)))
        for field, rows in by_field.items():
            update_rows(self.model, ["id", field], [(pk, value) for pk, value in rows if value is not None])
            if emptied := [pk for pk, value in rows if value is None]:  # SQL's NULL, also in a JSON field
                self.model._base_manager.filter(id__among=emptied).update(**{field: None})

    def _record(self, action: Action, rows: Sequence[CheckedRow]) -> None:
        record(action, self.model, [AuditedRow(one.row.pk, str(one.row), one.audited) for one in rows])


def _check(row: Any) -> None:
    """Its name is free or its own, and what it refers to has been found, so neither needs a query."""
    references = [field.name for field in row._meta.fields if field.is_relation]
    row.full_clean([*ALREADY_CHECKED, *references], validate_unique=False, validate_constraints=False)
