"""The Alerts page: incidents, and on a second tab every alert."""

from typing import Any

from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from alerts.accounts.roles import Permission
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert, Incident, State
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.listing import heads, rows_of
from alerts.web.alerts.action_form import ActionForm
from alerts.web.alerts.filters import AlertFilters
from alerts.web.alerts.sections import NEEDS_ATTENTION, alert_bands, in_state, incident_bands, page_of_bands
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.shell import is_htmx, render_page


@requires(Permission.READ)
@require_safe
def alert_list(request: HttpRequest) -> HttpResponse:
    regroup()
    filters = AlertFilters(request.GET, user_of(request))
    state = filters.chosen.get("state", "")
    # Read first, so that "select all" never covers an incident that the count leaves out.
    newest = Incident.objects.aggregate(newest=Max("id", default=0))["newest"]
    open_count, counts = filters.open_incidents().count(), dict[str, int]()
    if not filters.lists_alerts:
        acknowledged = heads(in_state(filters.incidents, State.ACKNOWLEDGED))
        counts = {State.OPEN: open_count, State.ACKNOWLEDGED: acknowledged.count()}
    context = {
        "title": "Alerts",
        "filters": filters,
        "state": state,
        "noun": "alerts" if filters.lists_alerts else "incidents",
        "newest": newest,
        "open_count": open_count,
        "tabs": [(key, label, counts.get(key)) for key, label in [("", "All"), *State.choices]],
    }
    context |= (_alerts if filters.lists_alerts else _incidents)(request, filters, state)
    if is_htmx(request):
        return render(request, "inbox/results.html", context)
    filters.offer_catalog()
    context["asset"] = Asset.objects.filter(pk=filters.chosen.get("asset", 0)).first()
    context["form"] = ActionForm(user=user_of(request))
    return render_page(request, "inbox/list.html", context)


def _incidents(request: HttpRequest, filters: AlertFilters, state: str) -> dict[str, Any]:
    matching = filters.incidents
    page = page_of_bands(request, incident_bands(matching, state), searching="q" in filters.chosen)
    rows = rows_of(list(page.headings), in_state(matching, state))
    return {
        "page": page,
        "rows": [(page.headings[row.incident.pk], row) for row in rows],
        "row_template": "incidents/row.html",
        "open_heading": NEEDS_ATTENTION,
    }


def _alerts(request: HttpRequest, filters: AlertFilters, state: str) -> dict[str, Any]:
    page = page_of_bands(request, alert_bands(filters.alerts, state), searching="q" in filters.chosen)
    alerts = Alert.objects.filter(id__among=page.headings).select_related("asset").defer("details")
    return {
        "page": page,
        "rows": [(page.headings[alert.pk], alert) for alert in alerts.order_by("-id")],
        "row_template": "inbox/row.html",
    }
