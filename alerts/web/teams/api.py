from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Path, Query, Router, Status
from ninja.errors import HttpError
from pydantic import BaseModel, ConfigDict, Field

from alerts.accounts.chat_ids import TEAM_IDS
from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.common.fields import Id, Name, OptionalName
from alerts.routing.people.teams import save_team
from alerts.routing.people.warnings import uses_of
from alerts.routing.rotations.rota import Rota
from alerts.routing.rules.spec import Addresses, Names
from alerts.web.api.errors import REFUSALS, InputProblem, InvalidInputError, Refusal
from alerts.web.api.paging import Page, Paging, page_of
from alerts.web.rules.api import MAY_CHANGE, MAY_VIEW
from channels.models import Channel

router = Router(tags=["Teams"])


class TeamBody(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: int | None = Field(None, description="Ignored when sent.")
    name: Name
    aliases: Names | None = Field(None, description="Other names that tools report. Left out, they stay.")
    slack_id: OptionalName | None = Field(None, description="A user group's ID. Left out, it stays.")
    discord_id: OptionalName | None = Field(None, description="A role's ID. Left out, it stays.")
    channel: Name | None = Field(
        None, description="A channel's name. Without one, each member gets an email."
    )
    on_call: Name | None = Field(
        None, description="A rotation, whose person on call hears for the team. Left out, it stays."
    )
    members: Addresses = Field([], description="The addresses of users.")


@router.get("/teams", auth=MAY_VIEW, response={200: Page[TeamBody], **REFUSALS})
def list_teams(request: HttpRequest, query: Query[Paging]) -> Page[TeamBody]:
    """Teams, newest first."""
    teams = Team.objects.select_related("channel", "on_call").defer("on_call__calendar_copy")
    found, cursor = page_of(teams.prefetch_related("members"), query)
    return Page[TeamBody](items=list(map(_presented, found)), next=cursor)


@router.post("/teams", auth=MAY_CHANGE, response={201: TeamBody, **REFUSALS})
def create_team(request: HttpRequest, body: TeamBody) -> Status[TeamBody]:
    return Status(201, _saved(Team(), body))


@router.get("/teams/{id}", auth=MAY_VIEW, response={200: TeamBody, **REFUSALS})
def get_team(request: HttpRequest, id: Path[Id]) -> TeamBody:
    return _presented(get_object_or_404(Team, pk=id))


@router.put("/teams/{id}", auth=MAY_CHANGE, response={200: TeamBody, **REFUSALS})
def replace_team(request: HttpRequest, id: Path[Id], body: TeamBody) -> TeamBody:
    return _saved(get_object_or_404(Team, pk=id), body)


@router.delete("/teams/{id}", auth=MAY_CHANGE, response={204: None, 409: Refusal, **REFUSALS})
def remove_team(request: HttpRequest, id: Path[Id], force: bool = False) -> Status[None]:
    """Without `force`, a team that a rule, a policy or an asset names is not deleted."""
    team = get_object_or_404(Team, pk=id)
    if not force and (uses := uses_of(team)):
        raise HttpError(409, f'The team "{team}" is named in {uses}. Add ?force=true to delete it anyway.')
    team.delete()
    return Status(204, None)


def _saved(team: Team, body: TeamBody) -> TeamBody:
    team.name, team.channel = body.name, Channel.objects.filter(name=body.channel).first()
    team.aliases = team.aliases if body.aliases is None else body.aliases
    for field, value in body.model_dump(include=set(TEAM_IDS), exclude_none=True).items():
        setattr(team, field, value)
    users = User.objects.in_bulk(body.members, field_name="email")
    faults = [("members", f"{address} is not a user") for address in body.members if address not in users]
    if body.channel and not team.channel:
        faults.append(("channel", f'There is no channel "{body.channel}"'))
    if "on_call" in body.model_fields_set:
        team.on_call = Rota().called(body.on_call) if body.on_call else None
        if body.on_call and not team.on_call:
            faults.append(("on_call", f'There is no rotation "{body.on_call}"'))
    try:
        if faults:
            team.full_clean()  # to name every fault at once
        else:
            save_team(team, users.values())
    except ValidationError as invalid:
        for field, messages in invalid.message_dict.items():
            faults.append(("name" if field == NON_FIELD_ERRORS else field, " ".join(messages)))
    if faults:
        raise InvalidInputError([InputProblem(field=field, message=message) for field, message in faults])
    return _presented(team)


def _presented(team: Team) -> TeamBody:
    members = sorted(user.email for user in team.members.all())
    channel = team.channel.name if team.channel else None
    ids = {field: getattr(team, field) for field in TEAM_IDS}
    return TeamBody(
        id=team.pk,
        name=team.name,
        aliases=team.aliases,
        channel=channel,
        on_call=team.on_call.name if team.on_call else None,
        members=members,
        **ids,
    )
