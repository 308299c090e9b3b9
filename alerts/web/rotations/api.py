from datetime import datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Path, Query, Router, Status
from pydantic import BaseModel, ConfigDict, Field

from alerts.accounts.roles import Permission
from alerts.common.fields import Id, Name, OptionalName, OptionalTime, Time
from alerts.insight.rotations import RotationWarnings
from alerts.routing.handovers.covering import book, withdraw
from alerts.routing.rotations.duty import Booking
from alerts.routing.rotations.models import Override, Rotation
from alerts.routing.rotations.rota import Rota
from alerts.routing.rotations.spells import joined
from alerts.web.api.auth import Requires
from alerts.web.api.errors import REFUSALS, InputProblem, InvalidInputError, refusal
from alerts.web.api.paging import Page, Paging, page_of, slice_of

router = Router(tags=["On-call"])
_READERS, _MANAGERS = Requires(Permission.READ), Requires(Permission.MANAGE_NOTIFICATIONS)
_LONGEST_PERIOD = timedelta(days=366)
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


@router.get("/on-call", auth=_READERS, response={200: WhoIsOn, **REFUSALS})
def get_on_call(request: HttpRequest, query: Query[Moment]) -> WhoIsOn:
    """Who is on call in each rotation."""
    rota, at = Rota(), _in_sight("at", query.at or timezone.now())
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


class StoredRotation(BaseModel):
    id: int
    name: str
    timezone: str
    layers: list[dict[str, Any]] = Field(description="As the configuration file has them.")
    calendar_read_at: datetime | None = Field(description="When its calendar was last tried.")
    calendar_fault: str = Field(description="Why that failed. Empty if it did not.")
    warnings: list[str] = Field(description="Gaps and people who have left, in the next two weeks.")


class Period(Paging):
    start: OptionalTime = Field(None, description="The default is now.")
    end: OptionalTime = Field(None, description="The default is four weeks after the start.")


class StoredShift(BaseModel):
    start: datetime
    end: datetime
    people: list[str] = Field(description="Empty in a gap.")
    instead_of: list[str] = Field(description="Whose turn it would be without an override.")
    gone: list[str] = Field(description="Whose turn it would be, were they an active user.")


class OverrideBody(BaseModel):
    model_config = ConfigDict(extra="forbid")

    person: Name
    start: Time
    end: Time
    instead_of: OptionalName = Field("", description="Only this person's turns. The default is anyone's.")


class StoredOverride(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    person: str
    start: datetime
    end: datetime
    instead_of: str
    made_by: str = Field(description="Empty if the configuration file lists it.")


@router.get("/rotations", auth=_READERS, response={200: Page[StoredRotation], **REFUSALS})
def list_rotations(request: HttpRequest, query: Query[Paging]) -> Page[StoredRotation]:
    """Rotations, newest first."""
    rota, now = Rota(), timezone.now()
    found, cursor = page_of(Rotation.objects.filter(id__among=rota.rotations).defer("calendar_copy"), query)
    warnings = RotationWarnings(rota, now)
    items = [
        StoredRotation(
            **{key: getattr(one, key) for key in StoredRotation.model_fields.keys() - {"warnings"}},
            warnings=warnings.of(one.pk),
        )
        for one in found
    ]
    return Page[StoredRotation](items=items, next=cursor)


@router.get("/rotations/{id}/shifts", auth=_READERS, response={200: Page[StoredShift], **REFUSALS})
def list_shifts(request: HttpRequest, id: Path[Id], query: Query[Period]) -> Page[StoredShift]:
    """Shifts and gaps in order, cut to the period. Past ones are as they were."""
    _rotation(id)
    start = _in_sight("start", query.start or timezone.now())
    end = query.end or start + timedelta(weeks=4)
    if not timedelta() < end - start <= _LONGEST_PERIOD:
        raise refusal("end", f"The period ends after its start, within {_LONGEST_PERIOD.days} days")
    shifts, cursor = slice_of(joined(Rota().shifts(id, start, end)), query)
    items = [
        StoredShift(
            start=start, end=end, people=[*duty.people], instead_of=[*duty.covered], gone=[*duty.gone]
        )
        for start, end, duty in shifts
    ]
    return Page[StoredShift](items=items, next=cursor)


@router.get("/rotations/{id}/overrides", auth=_READERS, response={200: Page[StoredOverride], **REFUSALS})
def list_overrides(request: HttpRequest, id: Path[Id], query: Query[Paging]) -> Page[StoredOverride]:
    """Those that have not ended, newest first."""
    found, cursor = page_of(_rotation(id).overrides.filter(end__gt=timezone.now()), query)
    return Page[StoredOverride](items=list(map(StoredOverride.model_validate, found)), next=cursor)


@router.post("/rotations/{id}/overrides", auth=_MANAGERS, response={201: StoredOverride, **REFUSALS})
def create_override(request: HttpRequest, id: Path[Id], body: OverrideBody) -> Status[StoredOverride]:
    """Put someone on call out of turn, and tell those whose shifts change. Doing so twice changes nothing."""
    rotation = _rotation(id)
    booking = Booking(_in_sight("start", body.start), body.end, body.person, body.instead_of)
    try:
        return Status(201, StoredOverride.model_validate(book(rotation, booking)))
    except ValidationError as invalid:
        by_field = invalid.message_dict if hasattr(invalid, "error_dict") else {"": invalid.messages}
        problems = [InputProblem(field=field, message=" ".join(texts)) for field, texts in by_field.items()]
        raise InvalidInputError(problems) from None


@router.delete("/overrides/{id}", auth=_MANAGERS, response={204: None, **REFUSALS})
def delete_override(request: HttpRequest, id: Path[Id]) -> Status[None]:
    """The part of it that has passed stays in the rotation's history."""
    withdraw(get_object_or_404(Override, pk=id))
    return Status(204, None)


def _rotation(pk: int) -> Rotation:
    return get_object_or_404(Rotation.objects.defer("calendar_copy"), pk=pk)


def _in_sight(field: str, moment: datetime) -> datetime:
    if moment > timezone.now() + timedelta(days=366) * _YEARS_AHEAD:
        raise refusal(field, f"Look at most {_YEARS_AHEAD} years ahead")
    return moment
