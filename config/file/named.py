"""What the sections of users and teams share."""

from collections.abc import Sequence
from typing import TypeVar

from django.core.exceptions import ValidationError

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.accounts.people.models import Team
from config.file.section import E, ModelSection
from config.file.session import Session

H = TypeVar("H", bound=User | Team)


class NamedSection(ModelSection[E, H]):
    def verify(self, entries: Sequence[E], session: Session) -> None:
        """At the end, so that one file can pass a name from one holder to another."""
        directory, stored = Directory(), self.stored()
        for entry in entries:
            try:
                directory.check_names(stored[getattr(entry, self.named_by)])
            except ValidationError as clash:
                session.refuse_invalid(entry, clash, self.keys)
