from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from alerts.accounts.roles import Permission
from alerts.common.environments import marked
from alerts.detection.rules.event_wording import summary
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset, AssetType
from alerts.facts.events.models import Event
from alerts.incidents.alerts.models import Alert
from alerts.incidents.searching import with_their_checks
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.paging import keyset_page
from alerts.web.pages.shell import render_page
from alerts.web.workflows.views.bell import audience_context

EVENTS_SHOWN = 20
ALERTS_SHOWN = 10
NEIGHBOURS_SHOWN = 50
COLUMNS_SHOWN = 500


@requires(Permission.READ)
def asset_detail(request: HttpRequest, pk: int) -> HttpResponse:
    asset = get_object_or_404(Asset, pk=pk)
    if asset.type in WORKFLOW_TYPES:
        return redirect(asset)
    events = Event.objects.filter(Q(asset=asset) | Q(table=asset)).select_related("asset")
    page = keyset_page(request, events, by_time="at", size=EVENTS_SHOWN)
    schema = asset.schemas.order_by("-at").first()
    context = {
        "title": marked(asset.display_name or asset.name, asset.environment),
        "asset": asset,
        "page": page,
        "events": [(event, summary(event)) for event in page.rows],
        "alerts": Alert.objects.filter(asset__among=with_their_checks(pk)).order_by("-id")[:ALERTS_SHOWN],
        "schema": schema,
        "columns": schema.columns[:COLUMNS_SHOWN] if schema else [],
        "lineage": [
            (heading, linked.order_by("name")[:NEIGHBOURS_SHOWN], linked.count() - NEIGHBOURS_SHOWN)
            for heading, linked in (("Upstream", asset.upstream), ("Downstream", asset.downstream))
        ],
    }
    if asset.type == AssetType.SERVICE:
        context |= audience_context(user_of(request), asset)
    return render_page(request, "assets/detail.html", context)
