import glob
from datetime import datetime, timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.common.environments import marked
from alerts.incidents.alerts.models import Alert, Mute
from alerts.incidents.alerts.mute_coverage import KnownAssets
from alerts.incidents.alerts.mutes import end_mute, free_name, mute_outlook
from alerts.web.alerts.forms import MuteForm
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.ids import is_id
from alerts.web.pages.paging import keyset_page
from alerts.web.pages.shell import render_page
from deliveries.db.locks import mutes_lock
from deliveries.window_words import describe

_USUAL_LENGTH = timedelta(hours=4)
_LENGTHS = {"1 hour": 1, "4 hours": 4, "1 day": 24, "1 week": 168}


@requires(Permission.READ)
def mute_list(request: HttpRequest) -> HttpResponse:
    page = keyset_page(request, Mute.objects.all(), by_time="end")
    now, known = timezone.now(), KnownAssets(page.rows)
    rows = [
        {
            "mute": mute,
            "in_force": mute.in_force_until(now) is not None,
            "begun": mute.start <= now,
            "over": mute.end <= now,
            "gap": known.gap_in(mute) if mute.end > now else None,
            "outlook": mute_outlook(mute, now, timezone.get_current_timezone()),
            "window": mute.window and describe(mute.window),
        }
        for mute in page.rows
    ]
    return render_page(request, "inbox/mutes.html", {"title": "Mutes", "page": page, "rows": rows})


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
def edit_mute(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    mute = None if pk is None else get_object_or_404(Mute, pk=pk)
    about = request.GET.get("alert", "")
    alert = get_object_or_404(Alert, pk=about) if is_id(about) else None
    initial = {} if mute else _proposal(alert, timezone.now()) | {"timezone": user_of(request).timezone}
    form = MuteForm(request.POST or None, instance=mute, initial=initial)
    if form.is_bound:
        with mutes_lock():
            if form.is_valid():
                saved = form.save()
                if gap := KnownAssets([saved]).gap_in(saved):
                    messages.warning(request, f"Saved the mute “{saved}”. {gap.text}")
                else:
                    messages.success(request, f"Saved the mute “{saved}”.")
                return redirect("alerts:detail", alert.pk) if alert else redirect("mutes:list")
    context = {"title": "Edit mute" if mute else "New mute", "form": form, "pk": pk, "lengths": _LENGTHS}
    return render_page(request, "inbox/mute_form.html", context)


def _proposal(alert: Alert | None, now: datetime) -> dict[str, Any]:
    times = {"start": now, "end": now + _USUAL_LENGTH}
    if alert is None:
        return times
    asset = marked(alert.asset.name, alert.asset.environment)  # or it would mute production too
    return times | {"name": free_name(asset), "assets": [glob.escape(asset)]}


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
@require_POST
def end_mute_now(request: HttpRequest, pk: int) -> HttpResponse:
    with mutes_lock():
        mute = get_object_or_404(Mute, pk=pk)
        now = timezone.now()
        outcome = "was called off before it began." if now < mute.start else "has ended."
        if mute.in_force_until(now):
            outcome += " What it held, and is still open, is being sent."
        end_mute(mute, now)
    messages.success(request, f"The mute “{mute}” {outcome}")
    return redirect("mutes:list")


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
@require_POST
def delete_mute(request: HttpRequest, pk: int) -> HttpResponse:
    with mutes_lock():
        mute = get_object_or_404(Mute, pk=pk)
        mute.delete()
    messages.success(request, f"Deleted the mute “{mute}”.")
    return redirect("mutes:list")
