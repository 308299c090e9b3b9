"""Finding the team that a tool knows by several names, such as a dbt group's, its owner's and its address.

The team joins the owners of the reported asset alone, which the report could have named itself.
Stored on the team, an alias would let any token decide who hears of everyone else's assets.
"""

from collections.abc import Mapping, Sequence

from alerts.accounts.people.directory import Directory
from alerts.accounts.people.models import Team
from alerts.accounts.people.names import name_key


def with_teams(
    owners: Sequence[str], aliases: Mapping[str, Sequence[str]], directory: Directory
) -> list[str]:
    """The owners stay, since filters and mutes may name them. One that is a team's name is taken as it is."""
    listed, teams = set(map(name_key, owners)), [directory.holder(owner) for owner in owners]
    added = []
    for owner, names in aliases.items():
        holders = map(directory.holder, (owner, *names))
        team = next((holder for holder in holders if isinstance(holder, Team)), None)
        if team and team not in teams and name_key(owner) in listed:
            teams.append(team)
            added.append(team.name)
    return [*owners, *added]
