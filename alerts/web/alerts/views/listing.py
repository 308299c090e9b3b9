from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from alerts.accounts.roles import Permission
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.attention import page_by_attention, unresolved_counts
from alerts.incidents.alerts.models import Alert, State
from alerts.incidents.causes.incidents import causes_of_critical_alerts, rows_of, without_folded
from alerts.incidents.causes.regroup import regroup
from alerts.routing.raising import MAX_NOTE
from alerts.web.alerts.filters import AlertFilters
from alerts.web.pages.access import requires
from alerts.web.pages.shell import is_htmx, render_page


@requires(Permission.READ)
@require_safe
def alert_list(request: HttpRequest) -> HttpResponse:
    regroup()
    filters = AlertFilters(request.GET)
    alerts, state = filters.alerts(), filters.chosen.get("state", "")
    # Read first, so that "select all" never covers an alert that the counts leave out.
    newest = Alert.objects.order_by("-id").values_list("id", flat=True).first() or 0
    counts = unresolved_counts(alerts)
    # A search lists each match by itself, since its cause may not match.
    narrowed = bool(filters.errors or filters.chosen.keys() - {"state"})
    listed, urgent = (alerts, []) if narrowed else (without_folded(alerts), causes_of_critical_alerts())
    page = page_by_attention(request, listed, state, urgent, searching="q" in filters.chosen)
    context = {
        "title": "Alerts",
        "filters": filters,
        "narrowed": narrowed,
        "state": state,
        "tabs": [(key, label, counts.get(key)) for key, label in [("", "All"), *State.choices]],
        "open_count": counts[State.OPEN],
        "newest": newest,
        "page": page,
        "rows": rows_of(page.rows, fold=not narrowed),
    }
    if is_htmx(request):
        return render(request, "inbox/results.html", context)
    filters.offer_catalog()
    context["asset"] = Asset.objects.filter(pk=filters.chosen.get("asset", 0)).first()
    context["max_note"] = MAX_NOTE
    return render_page(request, "inbox/list.html", context)
