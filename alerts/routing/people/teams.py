"""Saving a team. The admin, the API and `apply` all come through here."""

from collections.abc import Iterable, Sequence

from django.core.exceptions import ValidationError
from django.db import transaction

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.accounts.people.models import Team
from deliveries.db.locks import rules_lock
from deliveries.db.sql import insert_rows
from deliveries.outbox import reconsider_held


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


def create_teams(teams: Sequence[Team], members: Iterable[tuple[Team, User]]) -> None:
    """The caller has checked them, and tells the audit trail."""
    with rules_lock():
        Team.objects.bulk_create(teams)
        insert_rows(Team.members.through, ["team", "user"], [(team.pk, user.pk) for team, user in members])
        transaction.on_commit(reconsider_held, robust=True)  # a waiting alert may name one
