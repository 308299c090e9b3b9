"""Retiring and reviving, from an asset's page or for those ticked in the list."""

from collections.abc import Callable, Collection
from datetime import datetime

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.detection.retirement import retire, revive
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.ids import posted_ids


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
@require_POST
def retire_assets(request: HttpRequest) -> HttpResponse:
    return _change(request, retire, "retired")


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
@require_POST
def revive_assets(request: HttpRequest) -> HttpResponse:
    return _change(request, revive, "revived")


def _change(
    request: HttpRequest, change: Callable[[Collection[int], str, datetime], list[int]], done: str
) -> HttpResponse:
    if ids := posted_ids(request.POST.getlist("asset")):
        count = len(change(ids, user_of(request).email, timezone.now()))
        messages.success(request, f"{count:,} asset{pluralize(count)} {done}")
    else:
        messages.warning(request, "Tick at least one asset first")
    back = request.POST.get("next", "")
    is_ours = back.startswith("/") and url_has_allowed_host_and_scheme(back, None)
    return redirect(back if is_ours else reverse("assets:list"))
