from dataclasses import replace
from datetime import timedelta

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.detection.smart.configure import forget_entity
from alerts.detection.smart.detectors import Band, Point, Sample
from alerts.detection.smart.models import Entity, Pattern
from alerts.detection.smart.patterns import alerts_of
from alerts.detection.smart.policy import policies_of
from alerts.detection.smart.simulate import MOST_FOR_A_CHART, charted
from alerts.incidents.alerts.models import Alert, Kind
from alerts.insight.pattern_reasons import reasons_of
from alerts.insight.series import drift_line, marked
from alerts.web.charts.figures import MOST_POINTS, Line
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
        "reasons": reasons_of([pattern], timezone.now()).get(pattern.pk, []),
        "charts": _charts(pattern, length, points, alerts),
        "alerts": alerts[:ALERTS_SHOWN],
        "periods": PERIODS.keys(),
        "period": period,
    }
    return render_page(request, "smart/entity.html", context)


def _charts(
    pattern: Pattern, length: timedelta | None, points: list[Point], alerts: list[Alert]
) -> list[Line]:
    # The replay knows only the present settings, and an alert knows the band that applied.
    bands = {a.occurred_at: Band(*map(a.details.get, Band._fields)) for a in alerts if "high" in a.details}
    points = [replace(point, rows_band=bands[point.at]) if point.at in bands else point for point in points]
    drifts = [alert for alert in alerts if alert.kind == Kind.ROW_COUNT_DRIFT]
    marks = [
        Mark(a.occurred_at, a.kind, a.severity, a.summary) for a in alerts if a.kind != Kind.ROW_COUNT_DRIFT
    ]
    return charts_of(points, marks) + _drift_chart(pattern, length, drifts)


def _drift_chart(pattern: Pattern, length: timedelta | None, alerts: list[Alert]) -> list[Line]:
    entity = pattern.entity
    if not pattern.monitored or not pattern.last_batch_at or pattern.source_rows is None:
        return []
    batches = entity.batches.filter(source_rows__isnull=False).order_by("-at")
    if length:
        batches = batches.filter(at__gte=pattern.last_batch_at - length)
    samples = [Sample._make(row) for row in batches.values_list(*Sample._fields)[:MOST_FOR_A_CHART]]
    settings = policies_of([entity.asset_id])[entity.asset_id].settings
    line = drift_line(samples[::-1], settings.drift_percent if settings.drift_enabled else None)
    alert_at = {alert.occurred_at: alert for alert in alerts}
    points = [marked(point, alert_at[point.at]) if point.at in alert_at else point for point in line.points]
    return [line._replace(points=points)] if points else []


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
@require_POST
def forget(request: HttpRequest, pk: int) -> HttpResponse:
    entity = get_object_or_404(Entity, pk=pk)
    forget_entity(entity)
    messages.success(request, f"{entity} is forgotten.")
    return redirect("smart:status")
