"""The windows in which a shift is handed over, taken or swapped, and an override is made."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.routing.handovers.covering import book, hand_over, may_book, may_withdraw, members_of, withdraw
from alerts.routing.rotations.duty import Booking
from alerts.routing.rotations.models import Rotation
from alerts.routing.rotations.spells import Spell, spells_in
from alerts.routing.rules.wording import user_label
from alerts.web.pages import pending
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.ids import posted_ids
from alerts.web.pages.pending import faults_of
from alerts.web.rotations.fields import MomentField
from alerts.web.rotations.views.shown import Display

SWAP_WITHIN = timedelta(days=60)
SWAPS_OFFERED = 30
ONLY_OWN = (
    "You may hand over your own shifts, or take those of your rotation. More needs Manage Notifications."
)


class PeriodForm(forms.Form):
    start = MomentField(label="From")
    end = MomentField(label="Until")


class ShiftForm(PeriodForm):
    whose = forms.EmailField()


class TakerForm(PeriodForm):
    to = forms.EmailField(required=False)  # a button
    someone = forms.EmailField(required=False)  # or else the list


class OverrideForm(PeriodForm):
    person = forms.ChoiceField(label="On call")
    instead_of = forms.ChoiceField(
        required=False, help_text="Over several shifts, it covers those shifts and not the gaps between them."
    )
    field_order = ["person", "instead_of"]

    def __init__(self, display: Display, rotation_id: int, **options: Any) -> None:
        super().__init__(**options)
        users = [
            (one.email, user_label(one.email, one.name)) for one in display.directory.users if one.is_active
        ]
        in_it = [
            (one.address, one.name) for one in display.people(sorted(display.rota.people_of(rotation_id)))
        ]
        self.fields["person"].choices = users  # type: ignore[attr-defined]
        self.fields["instead_of"].choices = [("", "Whoever has the turn"), *in_it]  # type: ignore[attr-defined]


@requires(Permission.READ)
def add_override(request: HttpRequest, pk: int) -> HttpResponse:
    rotation, display = _rotation(pk), Display()
    if request.method != "POST":
        now = timezone.now()
        initial = {"person": user_of(request).email, "start": now, "end": now + timedelta(days=1)}
        return render(request, "on_call/override.html", {"form": OverrideForm(display, pk, initial=initial)})
    form = OverrideForm(display, pk, data=request.POST)
    if not form.is_valid():
        return _refused(faults_of(form))
    booking = Booking(**form.cleaned_data)
    return _change(request, rotation, [booking], lambda: book(rotation, booking), "The override is added.")


@requires(Permission.READ)
@require_POST
def remove_override(request: HttpRequest, pk: int) -> HttpResponse:
    for override in _rotation(pk).overrides.filter(
        id__among=posted_ids(request.POST.getlist("override"))[:1]
    ):
        if not may_withdraw(user_of(request), override):
            raise PermissionDenied(ONLY_OWN)
        withdraw(override)
        messages.success(request, "The override is removed.")
    return redirect("on_call:detail", pk)


@requires(Permission.READ)
def change_shift(request: HttpRequest, pk: int) -> HttpResponse:
    """The address names the shift. What is posted may narrow it."""
    rotation, display = _rotation(pk), Display()
    shift = _named_shift(pk, request.GET)
    if request.method != "POST":
        return render(request, "on_call/shift.html", _offers(request, rotation, shift, display))
    form = TakerForm(request.POST)
    if not form.is_valid():
        return _refused(faults_of(form))
    start, end = (_exact(form.cleaned_data[key], getattr(shift, key)) for key in ("start", "end"))
    if "swap" in request.POST:
        other = _named_shift(pk, QueryDict(request.POST.get("other", "").partition("?")[2]))
        to, back = other.person, [Booking(other.start, other.end, shift.person, other.person)]
    else:
        to, back = form.cleaned_data["to"] or form.cleaned_data["someone"], []
    if not to:
        return _refused(["Pick who takes it"])
    bookings = [Booking(start, end, to, shift.person), *back]
    done = "The shifts are swapped." if back else f"The shift goes to {display.person(to)}."
    return _change(request, rotation, bookings, lambda: hand_over(rotation, bookings), done)


def _named_shift(pk: int, query: QueryDict) -> Spell:
    if not (form := ShiftForm(query)).is_valid():
        raise BadRequest("The address names no shift")
    return Spell(form.cleaned_data["start"], form.cleaned_data["end"], pk, form.cleaned_data["whose"])


def _exact(posted: datetime, offered: datetime) -> datetime:
    """A field holds no seconds, nor which of two like hours at a clock change it means."""
    is_unchanged = timezone.make_naive(posted) == timezone.make_naive(offered).replace(
        second=0, microsecond=0
    )
    return offered if is_unchanged else posted


def _offers(request: HttpRequest, rotation: Rotation, shift: Spell, display: Display) -> dict[str, Any]:
    user, members, now = user_of(request), members_of(rotation), timezone.now()
    takers = [
        one.email
        for one in display.directory.users
        if one.is_active
        and one.email != shift.person
        and may_book(user, Booking(shift.start, shift.end, one.email, shift.person), members)
    ]
    colleagues = [person for person in members if person in takers]
    swaps = sorted(
        spell
        for person in colleagues
        if may_book(user, Booking(now, now, shift.person, person), members)
        for spell in spells_in(display.rota, rotation.pk, now, now + SWAP_WITHIN, person)
        if spell.end < now + SWAP_WITHIN and (spell.end <= shift.start or spell.start >= shift.end)
    )
    return {
        "rotation": rotation,
        "whose": display.person(shift.person),
        "form": PeriodForm(initial={"start": max(shift.start, now), "end": shift.end}),
        "colleagues": display.people(colleagues),
        "others": display.people(person for person in takers if person not in members),
        "swaps": [(spell, display.person(spell.person)) for spell in swaps[:SWAPS_OFFERED]],
    }


def _change(
    request: HttpRequest,
    rotation: Rotation,
    bookings: Sequence[Booking],
    make: Callable[[], object],
    done: str,
) -> HttpResponse:
    members = members_of(rotation)
    if not all(may_book(user_of(request), booking, members) for booking in bookings):
        raise PermissionDenied(ONLY_OWN)
    try:
        make()
    except ValidationError as error:
        return _refused(error.messages)
    messages.success(request, done)
    return HttpResponse(status=204, headers={"HX-Refresh": "true"})


def _refused(faults: Sequence[str]) -> HttpResponse:
    return pending.refused("Nothing was changed", ValidationError(list(faults)))


def _rotation(pk: int) -> Rotation:
    return get_object_or_404(Rotation.objects.defer("calendar_copy"), pk=pk)
