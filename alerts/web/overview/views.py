from datetime import datetime
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from alerts.accounts.roles import Permission
from alerts.common.environments import PRODUCTION
from alerts.insight.faults import Fault, channel_fault
from alerts.insight.overview.attempts import Attempts, Outcomes, count_attempts
from alerts.insight.overview.shortlist import Shortlist, listing
from alerts.insight.overview.tally import recent_tally
from alerts.insight.rotations import rotation_faults
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.narrowing import Narrowing
from alerts.web.pages.shell import render_page
from channels.models import Channel


class ChannelFigures(NamedTuple):
    channel: Channel
    fault: Fault | None
    sent: int
    retrying: int
    failed: int


@requires(Permission.VIEW_NOTIFICATIONS)
def overview(request: HttpRequest) -> HttpResponse:
    narrowing, now = Narrowing(request), timezone.now()
    afresh, environment = "now" in request.GET or narrowing.environment, narrowing.environment or PRODUCTION
    kept = None if afresh else recent_tally(Shortlist, now)
    pages = request.GET.get("page"), request.GET.get("partly")
    found = listing(kept, environment, *pages, now, narrowing.asset_ids)
    context = {
        "title": "Overview",
        "narrowing": narrowing,
        "shortfalls": found,
        "watched": found.workflows + found.tables,
        "unheard": found.unheard,
        "partly_heard": found.partly_heard,
        "rotation_faults": rotation_faults(now),
    }
    if user_of(request).can(Permission.VIEW_NOTIFICATION_LOGS):
        tally = None if afresh else recent_tally(Attempts, now)
        context["deliveries"] = _deliveries(tally or count_attempts(now), now)
        context["attempts_as_of"] = tally and tally.at
    return render_page(request, "overview/overview.html", context)


def _deliveries(attempts: Attempts, now: datetime) -> list[ChannelFigures]:
    """The failing channels come first."""
    rows = [
        ChannelFigures(channel, channel_fault(channel, now), *attempts.by_channel.get(channel.pk, Outcomes()))
        for channel in Channel.with_built_in.select_related("health").order_by("name")
    ]
    rows = [row for row in rows if not row.channel.is_personal or (row.channel.active and row.fault)]
    return sorted(rows, key=lambda row: (not row.channel.active, not row.fault, -row.failed - row.retrying))
