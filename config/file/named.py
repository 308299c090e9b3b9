"""What the sections of users and teams share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, TypeVar

from django.core.exceptions import ValidationError

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.accounts.people.models import Team
from config.file.draft import Draft
from config.file.referents import Referent
from config.file.section import E
from config.file.session import Session
from config.file.together import BulkSection

H = TypeVar("H", bound=User | Team)


class NamedSection(BulkSection[E, H]):
    referent: Referent[H]

    @abstractmethod
    def plain_values(self, entry: E) -> dict[str, Any]:
        """Of the fields that refer to no other row."""

    def new_rows(self, entries: Sequence[E], draft: Draft) -> list[tuple[E, H]]:
        taken, new = {name.casefold() for name in draft.stored[self.referent]}, []
        for entry in entries:
            name = getattr(entry, self.named_by)
            if name.casefold() not in taken:
                taken.add(name.casefold())
                new.append((entry, self.model(**{self.named_by: name}, **self.plain_values(entry))))
        return new

    def verify(self, entries: Sequence[E], session: Session) -> None:
        """At the end, so that one file can pass a name from one holder to another."""
        directory = Directory()
        stored = {one.names[0]: one for one in (directory.users if self.model is User else directory.teams)}
        for entry in entries:
            try:
                directory.check_names(stored[getattr(entry, self.named_by)])
            except ValidationError as clash:
                session.refuse_invalid(entry, clash, self.keys)
