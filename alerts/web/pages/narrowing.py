"""The team and the environment that Home, Trends and Overview are narrowed to."""

from functools import cached_property
from urllib.parse import urlencode

from django.db.models import Q
from django.http import HttpRequest

from alerts.accounts.people.models import Team
from alerts.common.environments import PRODUCTION
from alerts.facts.catalog.environments import in_environment
from alerts.facts.catalog.subjects import owned_by
from alerts.web.pages.environments import EnvironmentField, environment_choices

_REMEMBERED = "team"


class Narrowing:
    """`?team=NAME` picks a team and `?team=` all of them. The session remembers the choice."""

    def __init__(self, request: HttpRequest) -> None:
        self.teams, asked = list(Team.objects.all()), request.GET.get("team")
        remembered = request.session.get(_REMEMBERED)
        if asked is None:
            found = (team for team in self.teams if team.pk == remembered)
        else:
            found = (team for team in self.teams if team.name.casefold() == asked.casefold())
        self.team = next(found, None)
        self.unknown_team = "" if self.team else asked
        if (chosen := self.team and self.team.pk) != remembered and not self.unknown_team:
            request.session[_REMEMBERED] = chosen
        self.environment = EnvironmentField().to_python(request.GET.get("environment"))

    @cached_property
    def environments(self) -> list[tuple[str, str]]:
        return environment_choices(self.environment)

    @property
    def is_shown(self) -> bool:
        return bool(self.teams or self.environments or self.unknown_team)

    @cached_property
    def asset_ids(self) -> set[int] | None:
        """The team's."""
        return set(owned_by(self.team.name)) if self.team else None

    @cached_property
    def of_assets(self) -> Q:
        """For rows that belong to an asset."""
        owned = Q() if self.asset_ids is None else Q(asset__among=self.asset_ids)
        return in_environment(self.environment or PRODUCTION) & owned

    @property
    def query(self) -> str:
        return urlencode({"team": self.team or "", "environment": self.environment})

    @property
    def alerts_query(self) -> str:
        """The same choice as filters of the Alerts page. It can follow another parameter."""
        given = {"owner": self.team, "environment": self.environment}
        return "".join(f"&{urlencode({key: value})}" for key, value in given.items() if value)
