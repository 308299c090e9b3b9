"""Saving a team. The admin, the API and `apply` all come through here."""

from collections.abc import Iterable, Mapping

from django.core.exceptions import ValidationError
from django.db import transaction

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.accounts.people.models import Team
from deliveries.db.deleting import delete_rows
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


def store_members(members: Mapping[Team, Iterable[User]]) -> None:
    """For teams that are written in bulk. The caller has checked them, and tells the audit trail."""
    links = Team.members.through
    with rules_lock():
        delete_rows(links.objects.filter(team__among=[team.pk for team in members]))
        insert_rows(
            links, ["team", "user"], [(t.pk, user.pk) for t, users in members.items() for user in users]
        )
        transaction.on_commit(reconsider_held, robust=True)  # a waiting alert may name one
