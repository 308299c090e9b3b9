"""Saving a team. The admin, the API and `apply` all come through here."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.accounts.people.models import Team
from deliveries.db.locks import rules_lock


def save_team(team: Team, members: Iterable[User], *, check_names: bool = True) -> None:
    """Raises ValidationError, by field. `apply` checks the names itself, once it has stored them all."""
    with rules_lock():
        try:
            team.full_clean()
            if check_names:
                Directory().check_names(team)
        except ValidationError as invalid:
            refusal = invalid  # raised through the lock, it would undo the caller's transaction
        else:
            team.save()
            team.members.set(members)
            return
    raise refusal
