"""The one page of an asset, be it a workflow, a table or anything else."""

from typing import Any

from django.db.models import Case, F, Q, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_safe

from alerts.accounts.roles import Permission
from alerts.common.environments import marked
from alerts.detection.rules.event_wording import summary
from alerts.facts.catalog.models import CHECK_TYPES, TYPES_WITH_SOURCE, WORKFLOW_TYPES, Asset, AssetType
from alerts.facts.events.models import BAD, Event
from alerts.facts.workflows.durations import duration_of
from alerts.facts.workflows.models import Build
from alerts.incidents.alerts.models import Incident
from alerts.insight.health import Surroundings, results_of
from alerts.insight.workflow_status import troubles
from alerts.web.lineage.drawing import LOOKS, url_of
from alerts.web.lineage.showing import show_lineage
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.paging import keyset_page
from alerts.web.pages.shell import render_page
from alerts.web.workflows.views.bell import audience_context
from alerts.web.workflows.views.chart import duration_chart
from channels.text import headline

RUNS_SHOWN = 25
EVENTS_SHOWN = 20
TESTS_SHOWN = 50
INCIDENTS_SHOWN = 6
REASONS_SHOWN = 5
COLUMNS_SHOWN = 500


@requires(Permission.READ)
def asset_detail(request: HttpRequest, pk: int) -> HttpResponse:
    asset = get_object_or_404(Asset, pk=pk)
    return redirect(asset) if asset.type in WORKFLOW_TYPES else _page(request, asset)


@requires(Permission.READ)
def workflow_detail(request: HttpRequest, pk: int) -> HttpResponse:
    return _page(request, get_object_or_404(Asset.objects.workflows().select_related("latest"), pk=pk))


@requires(Permission.READ)
@require_safe
def asset_lineage(request: HttpRequest, pk: int) -> HttpResponse:
    return show_lineage(request, get_object_or_404(Asset, pk=pk), pk, pk)


def _page(request: HttpRequest, asset: Asset) -> HttpResponse:
    user, around = user_of(request), Surroundings(asset.pk, downstream=False)
    own = [asset.pk, *around.checks[asset.pk]]
    incidents = Incident.objects.filter(asset__among=own)
    unresolved = list(incidents.filter(resolved_at=None).order_by("-id")[: REASONS_SHOWN + 1])
    context = {
        "title": marked(asset.display_name or asset.name, asset.environment),
        "asset": asset,
        "look": LOOKS[around.standings[asset.pk].health],
        "unresolved": unresolved[:REASONS_SHOWN],
        "more_unresolved": len(unresolved) > REASONS_SHOWN,
        "incidents": incidents.order_by(F("resolved_at").desc(nulls_first=True))[:INCIDENTS_SHOWN],
        "has_lineage": bool(around.above) or asset.downstream.exclude(type__in=CHECK_TYPES).exists(),
        "is_followed": asset.follows.filter(user=user).exists(),
        "picks_channels": asset.type in TYPES_WITH_SOURCE,
        **_broken_upstream(around),
        **(_runs(request, asset) if asset.type in WORKFLOW_TYPES else _reports(request, asset, own)),
        **audience_context(user, asset),
    }
    return render_page(request, "assets/detail.html", context)


def _broken_upstream(around: Surroundings) -> dict[str, Any]:
    broken = around.broken_upstream()
    nearest = [(pk, around.standings[pk], steps) for pk, steps in broken[:REASONS_SHOWN]]
    return {
        "broken_upstream": [(one.label, url_of(pk, one), LOOKS[one.health], n) for pk, one, n in nearest],
        "more_upstream": len(broken[REASONS_SHOWN:]),
    }


def _runs(request: HttpRequest, workflow: Asset) -> dict[str, Any]:
    page = keyset_page(request, workflow.runs.all(), by_time="at", size=RUNS_SHOWN)
    return {
        "workflow": workflow,
        "trouble": troubles([workflow.pk]).get(workflow.pk),
        "page": page,
        "runs": [(run, duration_of(run), headline(run.error)) for run in page.rows],
        "chart": duration_chart(page.rows),
    }


def _reports(request: HttpRequest, asset: Asset, own: list[int]) -> dict[str, Any]:
    """Of what does not run. `own` are its id and those of its checks."""
    if asset.type == AssetType.SERVICE:
        return {}
    events = Event.objects.filter(Q(asset=asset) | Q(table=asset)).select_related("asset")
    page = keyset_page(request, events, by_time="at", size=EVENTS_SHOWN)
    schema = asset.schemas.order_by("-at").first()
    results = results_of(own).select_related("asset")
    tests = list(results.order_by(Case(When(status__in=BAD, then=0), default=1), "asset__name"))
    builds = Build.objects.filter(asset=asset, dropped=False).select_related("workflow").order_by("-tried_at")
    return {
        "page": page,
        "events": [(event, summary(event)) for event in page.rows],
        "schema": schema,
        "columns": schema.columns[:COLUMNS_SHOWN] if schema else [],
        "tests": [(result, summary(result)) for result in tests[:TESTS_SHOWN] if result.asset_id != asset.pk],
        "test_count": len(tests),
        "failed_tests": sum(result.status in BAD for result in tests),
        "builds": builds[:INCIDENTS_SHOWN],
    }
