from datetime import datetime
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from alerts.accounts.roles import Permission
from alerts.common.environments import PRODUCTION
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset
from alerts.incidents.alerts.models import Kind
from alerts.insight.faults import Fault, channel_fault
from alerts.insight.overview.figures import Attempts, Figures, count_figures
from alerts.insight.overview.shortlist import Shortlist, listing
from alerts.insight.overview.tally import recent_tally
from alerts.insight.rotations import rotation_faults
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.environments import EnvironmentField, environment_choices
from alerts.web.pages.shell import render_page
from channels.models import Channel


class Noisy(NamedTuple):
    asset: Asset
    kind: str
    incidents: int
    alerts: int
    acknowledged: int
    is_workflow: bool


class ChannelFigures(NamedTuple):
    channel: Channel
    fault: Fault | None
    sent: int
    retrying: int
    failed: int


@requires(Permission.VIEW_NOTIFICATIONS)
def overview(request: HttpRequest) -> HttpResponse:
    now = timezone.now()
    chosen = EnvironmentField().to_python(request.GET.get("environment"))
    afresh, environment = "now" in request.GET or chosen, chosen or PRODUCTION
    tally = None if afresh else recent_tally(Figures, now)
    figures = tally or count_figures(now, environment)
    kept = None if afresh else recent_tally(Shortlist, now)
    found = listing(kept, environment, request.GET.get("page"), request.GET.get("partly"), now)
    context = {
        "title": "Overview",
        "environment": chosen,
        "environments": environment_choices(chosen),
        "shortfalls": found,
        "watched": found.workflows + found.tables,
        "unheard": found.unheard,
        "partly_heard": found.partly_heard,
        "figures": figures,
        "counted_ahead": tally is not None,
        "rotation_faults": rotation_faults(now),
        "noisiest": _noisiest(figures),
    }
    if user_of(request).can(Permission.VIEW_NOTIFICATION_LOGS):
        context["deliveries"] = _deliveries(figures, now)
    return render_page(request, "overview/overview.html", context)


def _noisiest(figures: Figures) -> list[Noisy]:
    assets = Asset.objects.in_bulk([row.asset_id for row in figures.noisiest])
    return [
        Noisy(asset, Kind(kind).label.capitalize(), incidents, alerts, seen, asset.type in WORKFLOW_TYPES)
        for pk, kind, incidents, alerts, seen in figures.noisiest
        if (asset := assets.get(pk))
    ]


def _deliveries(figures: Figures, now: datetime) -> list[ChannelFigures]:
    """The failing channels come first."""
    rows = [
        ChannelFigures(channel, channel_fault(channel, now), *figures.attempts.get(channel.pk, Attempts()))
        for channel in Channel.with_built_in.select_related("health").order_by("name")
    ]
    rows = [row for row in rows if not row.channel.is_personal or (row.channel.active and row.fault)]
    return sorted(rows, key=lambda row: (not row.channel.active, not row.fault, -row.failed - row.retrying))
