from datetime import datetime, time, timedelta
from typing import Annotated, Any

from django.db import transaction
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Path, Query, Router, Status
from ninja.errors import HttpError
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from alerts.accounts.roles import Permission
from alerts.common.durations import read_duration
from alerts.common.fields import Id, Name, OptionalName, Time
from alerts.incidents.alerts.models import Mute
from alerts.incidents.alerts.mute_coverage import KnownAssets
from alerts.incidents.alerts.mutes import end_mute, free_name, take_name_back
from alerts.web.alerts.forms import MuteForm
from alerts.web.api.auth import Requires
from alerts.web.api.errors import REFUSALS, Refusal, ensure_valid, refusal
from alerts.web.api.filters import Words
from alerts.web.api.paging import Page, Paging, page_of
from deliveries.db.locks import mutes_lock

router = Router(tags=["Mutes"])
_READERS, _OPERATORS = Requires(Permission.READ), Requires(Permission.MANAGE_WORKFLOW_ALERTS)
_COVERAGE = ("assets", "owners", "tags")


def _length(text: Any) -> timedelta:
    if not (length := read_duration(str(text))):
        raise ValueError("A mute must last some time, such as 2h.")
    return length


Length = Annotated[
    timedelta, BeforeValidator(_length), WithJsonSchema({"type": "string", "examples": ["2h"]})
]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Repeat(Body):
    """Between its start and its end, the mute holds only in this weekly window."""

    start: time
    end: time
    days: Words = Field([], description="The days on which it starts, such as mon. By default, every day.")
    end_day: OptionalName = ""


class Lasting(Body):
    length: Length | None = Field(None, alias="for", description="How long it lasts, such as 2h.")
    end: Time | None = Field(None, description="In place of `for`.")

    def end_from(self, start: datetime) -> datetime:
        if self.length and not self.end:
            return start + self.length
        if self.end and not self.length:
            return self.end
        raise refusal("for", "Give either `for`, such as 2h, or an `end`.")


class MuteBody(Lasting):
    name: OptionalName = Field("", description="By default it is named after what it covers.")
    reason: Name
    assets: Words = Field([], description="Names, or patterns such as load_*.")
    owners: Words = []
    tags: Words = []
    start: Time | None = Field(None, description="By default, now.")
    repeat: Repeat | None = None
    timezone: Name = Field("UTC", description="The zone of repeat.")
    skip_runs: bool = Field(False, description="A run that is due during it is not asked for afterwards.")


class Named(Body):
    name: Name
    id: Id | None = Field(None, description="Means this mute even if it has ended, and another has its name.")


class Extension(Named, Lasting):
    pass


class StoredMute(BaseModel):
    id: int
    name: str
    reason: str
    assets: list[str]
    owners: list[str]
    tags: list[str]
    start: datetime
    end: datetime
    repeat: Repeat | None
    timezone: str
    skip_runs: bool
    in_force: bool
    ended: bool
    warning: str = Field(description="What it names that no known asset has.")


class MuteFilter(Paging):
    name: Words = []
    ended: bool | None = None


@router.get("/mutes", auth=_READERS, response={200: Page[StoredMute], **REFUSALS})
def list_mutes(request: HttpRequest, query: Query[MuteFilter]) -> Page[StoredMute]:
    """Mutes, newest first."""
    mutes = Mute.objects.all()
    if query.name:
        mutes = mutes.filter(name__among=query.name)
    if query.ended is not None:
        mutes = (mutes.filter if query.ended else mutes.exclude)(end__lte=timezone.now())
    found, cursor = page_of(mutes, query)
    known = KnownAssets(found)
    return Page[StoredMute](items=[_presented(mute, known) for mute in found], next=cursor)


@router.post("/mutes", auth=_OPERATORS, response={201: StoredMute, **REFUSALS})
def create_mute(request: HttpRequest, body: MuteBody) -> Status[StoredMute]:
    """For a while, record the alerts on some assets without sending them."""
    return Status(201, _saved(Mute(), body))


@router.post("/mutes/extend", auth=_OPERATORS, response={200: StoredMute, 409: Refusal, **REFUSALS})
def extend_mute(request: HttpRequest, body: Extension) -> StoredMute:
    """Make it last at least that long from now."""
    mute, now = _named(body), timezone.now()
    end = body.end_from(max(now, mute.start))
    with mutes_lock():
        mute = _named(body)  # again, since it may have been ended meanwhile
        has_ended = mute.end <= timezone.now()
        if not has_ended and end > mute.end:
            mute.end = end
            mute.save()
    if has_ended:  # or a script that renews its mute would undo someone's ending it
        raise HttpError(409, f'The mute "{mute}" has ended')
    return _presented(mute)


@router.post("/mutes/end", auth=_OPERATORS, response={200: StoredMute, **REFUSALS})
def end_mute_now(request: HttpRequest, body: Named) -> StoredMute:
    """What it held, and is still open, is sent. Doing so twice changes nothing."""
    mute = _named(body)
    with mutes_lock():
        mute = _named(body)  # again, since it may have been ended meanwhile
        end_mute(mute, timezone.now())
    return _presented(mute)


@router.get("/mutes/{id}", auth=_READERS, response={200: StoredMute, **REFUSALS})
def get_mute(request: HttpRequest, id: Path[Id]) -> StoredMute:
    return _presented(get_object_or_404(Mute, pk=id))


@router.put("/mutes/{id}", auth=_OPERATORS, response={200: StoredMute, **REFUSALS})
def replace_mute(request: HttpRequest, id: Path[Id], body: MuteBody) -> StoredMute:
    """A name or a start that is left out stays."""
    return _saved(get_object_or_404(Mute, pk=id), body)


@router.delete("/mutes/{id}", auth=_OPERATORS, response={204: None, **REFUSALS})
def delete_mute(request: HttpRequest, id: Path[Id]) -> Status[None]:
    mute = get_object_or_404(Mute, pk=id)
    with mutes_lock():
        mute.delete()
    return Status(204, None)


def _named(body: Named) -> Mute:
    found = Mute.objects.filter(pk=body.id) if body.id else Mute.objects.filter(name=body.name)
    if not (mute := found.first()):
        raise HttpError(404, f'There is no mute "{body.name}"')
    return mute


def _saved(mute: Mute, body: MuteBody) -> StoredMute:
    start = body.start or mute.start
    wanted = body.name or mute.name or next(iter([*body.assets, *body.owners, *body.tags]), "Mute")
    data = {
        **dict(body),
        **{field: "\n".join(getattr(body, field)) for field in _COVERAGE},
        **{f"repeat_{key}": value for key, value in body.repeat or ()},
        "start": start,
        "end": body.end_from(start),
        "repeats": body.repeat is not None,
    }
    with mutes_lock(), transaction.atomic():
        if wanted != mute.name:
            take_name_back(wanted, timezone.now())
        data["name"] = body.name or mute.name or free_name(wanted)
        form = MuteForm(data, instance=mute)
        if form.is_valid():
            form.save()
        else:
            transaction.set_rollback(True)
    ensure_valid(form, {f"repeat_{key}": f"repeat.{key}" for key in Repeat.model_fields})
    return _presented(mute)


def _presented(mute: Mute, known: KnownAssets | None = None) -> StoredMute:
    now = timezone.now()
    gap = (known or KnownAssets([mute])).gap_in(mute) if mute.end > now else None
    window = {key: getattr(mute, f"repeat_{key}") for key in Repeat.model_fields}
    derived = {
        "repeat": Repeat(**window) if mute.window else None,
        "in_force": mute.in_force_until(now) is not None,
        "ended": mute.end <= now,
        "warning": gap.text if gap else "",
    }
    stored = {name: getattr(mute, name) for name in StoredMute.model_fields.keys() - derived.keys()}
    return StoredMute(**stored, **derived)
