from datetime import timedelta

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.detection.smart.configure import forget_entity
from alerts.detection.smart.models import Entity, Pattern
from alerts.detection.smart.patterns import alerts_of
from alerts.detection.smart.simulate import charted
from alerts.web.charts.figures import MOST_POINTS
from alerts.web.pages.access import requires
from alerts.web.pages.shell import render_page
from alerts.web.smart.views.chart import Mark, charts_of

ALERTS_SHOWN = 25
# Counted back from the last batch, so that an entity that has stopped still has a chart.
PERIODS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1), "all": None}


@requires(Permission.READ)
def entity_page(request: HttpRequest, pk: int) -> HttpResponse:
    pattern = get_object_or_404(Pattern.objects.with_shown_status().select_related("entity__asset"), pk=pk)
    period = request.GET.get("period", "")
    period = period if period in PERIODS else "day"
    points = charted(pattern.entity, {}, timezone.now()).points
    if length := PERIODS[period]:
        points = [point for point in points if point.at >= points[-1].at - length]
    alerts = list(alerts_of(pattern.entity).order_by("-occurred_at")[:MOST_POINTS])
    context = {
        "title": str(pattern.entity),
        "pattern": pattern,
        "entity": pattern.entity,
        "charts": charts_of(points, [Mark(a.occurred_at, a.kind, a.severity, a.summary) for a in alerts]),
        "alerts": alerts[:ALERTS_SHOWN],
        "periods": PERIODS.keys(),
        "period": period,
    }
    return render_page(request, "smart/entity.html", context)


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
@require_POST
def forget(request: HttpRequest, pk: int) -> HttpResponse:
    entity = get_object_or_404(Entity, pk=pk)
    forget_entity(entity)
    messages.success(request, f"{entity} is forgotten.")
    return redirect("smart:status")
