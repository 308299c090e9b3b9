"""Making, editing and deleting a rotation."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from alerts.accounts.people.directory import Directory
from alerts.accounts.roles import Permission
from alerts.common.edit_conflicts import ensure_unchanged, version_of
from alerts.routing.people.warnings import uses_of_rotation
from alerts.routing.rotations.calendars import CalendarError, fetch_calendar, read_events
from alerts.routing.rotations.configure import booking_of, save_rotation
from alerts.routing.rotations.duty import Plan
from alerts.routing.rotations.layers import Layer
from alerts.routing.rotations.models import Rotation
from alerts.routing.rotations.refreshing import refresh_calendar
from alerts.routing.rotations.rota import those_gone
from alerts.routing.rotations.spells import foreseen
from alerts.web.pages import pending
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.pending import faults_of
from alerts.web.pages.shell import render_page
from alerts.web.rotations.forms import CalendarForm, RotationForm, layer_forms
from alerts.web.rotations.views.shown import Display
from deliveries.db.locks import rules_lock, subscriptions_lock

FAILURE = "Failed to save the rotation"
PREVIEWED = 8  # shifts


@requires(Permission.MANAGE_NOTIFICATIONS)
def edit_rotation(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    if request.method == "POST":
        return _save(request, pk)
    rotation, directory = _rotation(pk), Directory()
    zone = rotation.timezone if pk else user_of(request).timezone
    context = {
        "title": "Edit" if pk else "New rotation",
        "rotation": rotation,
        "form": RotationForm(initial={"name": rotation.name, "timezone": zone}),
        "layers": layer_forms(rotation, directory),
        "calendar": CalendarForm(prefix="calendar"),
        "users": [user for user in directory.users if user.is_active],
        "uses": uses_of_rotation(rotation) if pk else "",
        "version": version_of(_values(rotation)),
        "failure": FAILURE,
    }
    return render_page(request, "on_call/form.html", context)


def _save(request: HttpRequest, pk: int | None) -> HttpResponse:
    try:
        url = _edit(_rotation(pk), request)
        text = fetch_calendar(url) if url else ""  # before the lock, as it may be slow
        with rules_lock():
            rotation = _rotation(pk)
            ensure_unchanged(_values(rotation), request.POST.get("version", ""))
            _edit(rotation, request)
            if url:
                if not text:
                    raise CalendarError("The calendar's address gave an empty answer")
                _follow(rotation, url, text)
            save_rotation(rotation)
    except CalendarError as error:
        return pending.refused(FAILURE, ValidationError(str(error)))
    except ValidationError as error:
        return pending.refused(FAILURE, error)
    messages.success(request, f"Saved the rotation “{rotation}”.")
    return HttpResponse(headers={"HX-Redirect": reverse("on_call:detail", args=[rotation.pk])})


def _edit(rotation: Rotation, request: HttpRequest, *, named: bool = True) -> str:
    """Puts what was posted in it, and returns a new calendar address if one was. Raises ValidationError."""
    for file in request.FILES.values():
        file.seek(0)  # type: ignore[union-attr]
    form, layers = RotationForm(request.POST), layer_forms(rotation, Directory(), request.POST)
    calendar = CalendarForm(request.POST, request.FILES, prefix="calendar")
    form.fields["name"].required = named
    of_layers = [f"Layer {n}: {fault}" for n, layer in enumerate(layers, 1) for fault in faults_of(layer)]
    if faults := [*faults_of(form), *of_layers, *faults_of(calendar)]:
        raise ValidationError(faults)
    rotation.name, rotation.timezone = form.cleaned_data["name"], form.cleaned_data["timezone"]
    rotation.layers = [layer.layer(rotation.timezone) for layer in layers if layer.cleaned_data["people"]]
    if any(calendar.cleaned_data.values()):
        _follow(rotation, "", calendar.cleaned_data["file"])
    return str(calendar.cleaned_data["url"])


def _follow(rotation: Rotation, url: str, text: str) -> None:
    rotation.calendar_url, rotation.calendar_copy, rotation.calendar_fault = url, text, ""
    rotation.calendar_read_at = timezone.now() if text else None


@requires(Permission.MANAGE_NOTIFICATIONS)
@require_POST
def preview(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    """The next shifts by what the form holds. A new address is not asked until it is saved."""
    rotation, display, now = _rotation(pk), Display(), timezone.now()
    try:
        url = _edit(rotation, request, named=False)
        text, zone = rotation.calendar_copy, rotation.timezone
        events = read_events(text, zone, now, display.directory) if text else []
    except (ValidationError, CalendarError) as error:
        faults = [fault.rstrip(".") for fault in getattr(error, "messages", [str(error)])]
        return render(request, "on_call/preview.html", {"faults": faults})
    overrides = list(map(booking_of, rotation.overrides.filter(end__gt=now))) if pk else []
    plan = Plan([Layer.read(layer, zone) for layer in rotation.layers], events, overrides)
    shifts = foreseen(plan, those_gone(plan.people, display.directory), now, PREVIEWED) if plan.people else []
    return render(
        request,
        "on_call/preview.html",
        {"shifts": display.shifts(shifts, plan.people, overrides), "unread": url},
    )


@requires(Permission.MANAGE_NOTIFICATIONS)
@require_POST
def read_calendar(request: HttpRequest, pk: int) -> HttpResponse:
    rotation = get_object_or_404(Rotation.objects.exclude(sealed_calendar=""), pk=pk)
    if not refresh_calendar(rotation):  # the page warns of a fault
        messages.success(request, "The calendar was read.")
    return redirect("on_call:detail", pk)


@requires(Permission.MANAGE_NOTIFICATIONS)
@require_POST
def remove_rotation(request: HttpRequest, pk: int) -> HttpResponse:
    with rules_lock(), subscriptions_lock():
        rotation = _rotation(pk)
        if uses := uses_of_rotation(rotation):
            messages.error(request, f"“{rotation}” was not deleted, because it is named in {uses}.")
            return redirect("on_call:detail", pk)
        rotation.delete()
    messages.success(request, f"“{rotation}” was deleted.")
    return redirect("on_call:list")


def _rotation(pk: int | None) -> Rotation:
    return Rotation() if pk is None else get_object_or_404(Rotation, pk=pk)


def _values(rotation: Rotation) -> list[Any]:
    return [
        rotation.name,
        rotation.timezone,
        rotation.layers,
        rotation.sealed_calendar or rotation.calendar_copy,
    ]
