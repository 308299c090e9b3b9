"""The Trends page."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponseBase
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_safe

from alerts.accounts.roles import Permission
from alerts.common.environments import PRODUCTION
from alerts.common.progress import Progress
from alerts.common.tones import tone
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset
from alerts.incidents.alerts.models import Kind
from alerts.insight.faults import Fix
from alerts.insight.overview.tally import recent_tally, trends_are_slow, view_of
from alerts.insight.present import WORST_FIRST
from alerts.insight.trends.figures import LENGTHS, Noisy, Period, Summary, Trends
from alerts.insight.trends.reading import changes, current_trends, named
from alerts.insight.trends.records import NIGHT_ENDS, NIGHT_STARTS
from alerts.web.charts.figures import SECONDS, Bars, Stack
from alerts.web.pages.access import requires
from alerts.web.pages.narrowing import Narrowing
from alerts.web.pages.progress import with_progress
from alerts.web.pages.shell import is_htmx, render_page


class NoisyRow(NamedTuple):
    asset: Asset
    figures: Noisy
    kind: str
    fixes: list[Fix]


@requires(Permission.VIEW_NOTIFICATIONS)
@require_safe
def trends(request: HttpRequest) -> HttpResponseBase:
    """Figures that are slow to count are left out of the page, which then asks for them."""
    narrowing, now = Narrowing(request), timezone.localtime()
    days = next((days for days in LENGTHS if str(days) == request.GET.get("days")), LENGTHS[0])
    period, afresh = Period(now, days), "now" in request.GET or narrowing.environment
    count = partial(current_trends, period, narrowing.team, narrowing.environment or PRODUCTION)

    def figures(progress: Progress) -> str:
        context = {"narrowing": narrowing, **_figures(count(progress))}
        return render_to_string("trends/figures.html", context, request)

    if is_htmx(request):
        return with_progress("Counting", figures)
    kept = None if afresh else recent_tally(Trends, now, view_of(narrowing.team, period))
    found = kept or (None if trends_are_slow(now) else count())
    context = {
        "title": "Trends",
        "narrowing": narrowing,
        "lengths": LENGTHS,
        "days": days,
        "counted_ahead": kept is not None,
        **(_figures(found) if found else {}),
    }
    return render_page(request, "trends/trends.html", context)


def _figures(found: Trends) -> dict[str, Any]:
    woken, noisiest = named(found)
    return {
        "since": f"{min(found.days)}T00:00",
        "trends": found,
        "changes": changes(found),
        "night": f"{NIGHT_STARTS:%H:%M} to {NIGHT_ENDS:%H:%M}",
        "woken": woken,
        "noisiest": [_noisy(asset, figures) for asset, figures in noisiest],
        "charts": {
            "incidents": _incidents(found),
            "to_acknowledge": _medians("Time to acknowledge", found, lambda day: day.to_acknowledge),
            "to_recover": _medians("Time to recover", found, lambda day: day.to_recover),
        },
    }


def _incidents(found: Trends) -> Bars:
    stacks = [
        Stack(
            severity.capitalize(),
            [day.by_severity.get(severity, 0) for day in found.days.values()],
            tone(severity),
        )
        for severity in WORST_FIRST
        if severity in found.whole.by_severity
    ]
    return Bars("Incidents opened", list(found.days), stacks, "incidents", "Day")


def _medians(title: str, found: Trends, of: Callable[[Summary], timedelta | None]) -> Bars:
    """A day that has none is a gap, so that the axis is the same as that of the incidents."""
    seconds = [None if (span := of(day)) is None else span.total_seconds() for day in found.days.values()]
    stacks = [Stack("Median of the day", seconds, "info")] if any(s is not None for s in seconds) else []
    return Bars(title, list(found.days), stacks, SECONDS, "Day")


def _noisy(asset: Asset, figures: Noisy) -> NoisyRow:
    fixes = [Fix("Mute it", f"{reverse('mutes:new')}?alert={figures.last_alert_id}")]
    if asset.type in WORKFLOW_TYPES:
        fixes.insert(
            0, Fix("Tune its alerts", f"{reverse('workflows:detail', args=[asset.pk])}#escalation-title")
        )
    return NoisyRow(asset, figures, Kind(figures.last_kind).label.capitalize(), fixes)
