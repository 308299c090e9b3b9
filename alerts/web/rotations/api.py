from datetime import datetime, timedelta

from django.http import HttpRequest
from django.utils import timezone
from ninja import Query, Router
from pydantic import BaseModel, Field

from alerts.accounts.roles import Permission
from alerts.common.fields import OptionalTime
from alerts.routing.rotations.rota import Rota
from alerts.web.api.auth import Requires
from alerts.web.api.errors import REFUSALS, InputProblem, InvalidInputError

router = Router(tags=["On-call"])
_YEARS_AHEAD = 10  # turns are counted one by one


class Moment(BaseModel):
    at: OptionalTime = Field(None, description="The default is now.")


class OnCall(BaseModel):
    rotation: str
    people: list[str] = Field(description="Empty in a gap.")
    until: datetime | None = Field(description="When others take over. Empty if that is not in sight.")
    alerts_go_to: list[str] = Field(description="In a gap, the next person or else the administrators.")
    backup: str | None = Field(description="The next in turn, whom `next_on_call` reaches.")


class WhoIsOn(BaseModel):
    items: list[OnCall]


@router.get("/on-call", auth=Requires(Permission.READ), response={200: WhoIsOn, **REFUSALS})
def get_on_call(request: HttpRequest, query: Query[Moment]) -> WhoIsOn:
    """Who is on call in each rotation."""
    rota, at = Rota(), query.at or timezone.now()
    if at > timezone.now() + timedelta(days=366) * _YEARS_AHEAD:
        raise InvalidInputError(
            [InputProblem(field="at", message=f"Look at most {_YEARS_AHEAD} years ahead")]
        )
    items = []
    for rotation in sorted(rota.rotations.values(), key=lambda one: one.name.casefold()):
        duty, change = rota.duty(rotation.pk, at), rota.next_change(rotation.pk, at)
        items.append(
            OnCall(
                rotation=rotation.name,
                people=list(duty.people),
                until=change.start if change else None,
                alerts_go_to=list(rota.answerers(rotation.pk, at, False).people),
                backup=duty.backup or None,
            )
        )
    return WhoIsOn(items=items)
