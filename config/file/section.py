"""What a top-level key of the file has to provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet

from config.file.draft import Draft
from config.file.entry import Entry
from config.file.session import Session, assign

E = TypeVar("E", bound=Entry)
M = TypeVar("M", bound=Model)
# By the entry. Django would go through every time zone for each row.
ALREADY_CHECKED = ("timezone", "digest_timezone")


def check_and_save(row: Model) -> None:
    row.full_clean(exclude=ALREADY_CHECKED)
    row.save()


class Section(ABC, Generic[E]):
    """Its docstring describes it in the JSON Schema."""

    # One object serves every thread, dry runs included, so it keeps nothing of a run.

    key: ClassVar[str]
    noun: ClassVar[str]  # one of its things, as the list of changes calls it
    entry: type[E]
    named_by: ClassVar[str] = "name"
    single: ClassVar[bool] = False  # one mapping of settings instead of a list
    of_assets: ClassVar[bool] = False  # all of its work is in the draft

    def name_in(self, given: str) -> str:
        """The name under which an entry is stored, given what the file says."""
        return " ".join(given.split())

    def identity(self, entry: E) -> Hashable:
        """What no two entries may share."""
        return getattr(entry, self.named_by, None)

    def draft(self, entries: Sequence[E], draft: Draft) -> None:
        """What is done before any lock is taken. It only reads."""

    def draft_pruning(self, entries: Sequence[E], draft: Draft) -> None:
        """Runs after every section is drafted without a fault."""

    def apply(self, entries: Sequence[E], session: Session) -> None:
        """Store what is not in the draft. Tell the session of each change and fault; raise for neither."""

    def prune(self, entries: Sequence[E], session: Session) -> None:
        """Remove what the entries do not list. Runs after every section is applied without a fault."""

    def verify(self, entries: Sequence[E], session: Session) -> None:
        """Refuse what can be judged only once the whole file is applied and pruned."""

    def remarks(self, changed: Sequence[str]) -> Iterable[str]:
        """On those of these names that have no effect. Asked once the whole file is applied."""
        return ()

    @abstractmethod
    def export(self) -> Iterable[dict[str, Any]]:
        """Entries in an order that does not depend on ids, with a variable for each secret."""


class ModelSection(Section[E], Generic[E, M]):
    """A section with one row of a model for each entry."""

    model: type[M]
    keys: ClassVar[Mapping[str, str]] = {}  # the model's fields that the file calls something else

    def rows(self) -> QuerySet[M]:
        return self.model._default_manager.all()

    def stored(self) -> dict[str, M]:
        rows = {getattr(row, self.named_by): row for row in self.rows()}
        return dict(sorted(rows.items()))  # databases collate differently

    def apply(self, entries: Sequence[E], session: Session) -> None:
        stored = self.stored()
        for entry in entries:
            name = getattr(entry, self.named_by)
            self.apply_entry(entry, stored.get(name) or self.model(**{self.named_by: name}), session)

    @abstractmethod
    def apply_entry(self, entry: E, row: M, session: Session) -> None:
        """Usually ends in `save`. The row has no primary key if it is new."""

    def save(
        self,
        entry: E,
        row: M,
        values: Mapping[str, Any],
        session: Session,
        details: Sequence[str] = (),
        store: Callable[[M], object] = check_and_save,
    ) -> bool:
        """Set the fields, then validate and save if anything differs. Returns whether the row is sound.

        `details` describe changes that the caller has already made to the row. `store` raises
        `ValidationError`.
        """
        is_new, differences = row.pk is None, [*details, *assign(row, values, self.keys)]
        if not (is_new or differences):
            return True
        try:
            store(row)
        except ValidationError as invalid:
            session.refuse_invalid(entry, invalid, self.keys)
            return False
        if is_new:
            session.created(self.noun, getattr(row, self.named_by))
        session.changed(self.noun, getattr(row, self.named_by), differences)
        return True

    def prune(self, entries: Sequence[E], session: Session) -> None:
        for name, row in self.stored().items():
            if name not in session.declared[self.key]:
                self.delete(row, session)

    def delete(self, row: M, session: Session) -> None:
        session.deleted(self.noun, getattr(row, self.named_by))
        row.delete()

    def written(self, row: M, **given: Any) -> dict[str, Any]:
        """The row as an entry, for `export`. A key that is not given has the row's attribute of its name."""
        keys = dict.fromkeys([self.named_by, *self.entry.model_fields])
        return self.entry.written(**{key: given[key] if key in given else getattr(row, key) for key in keys})
