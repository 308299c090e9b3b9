"""Earlier incidents of the same problem. What people wrote then is often the fix."""

from typing import NamedTuple

from django.db.models import Prefetch

from alerts.incidents.alerts.models import Activity, Incident

MOST_LISTED = 5
MOST_NOTES = 5


class Earlier(NamedTuple):
    incidents: list[Incident]  # newest first, each with its last `notes`
    total: int


def earlier_than(incident: Incident) -> Earlier:
    """Those with notes are listed even if many without have come since."""
    earlier = Incident.objects.filter(
        asset=incident.asset_id, problem=incident.problem, opened_at__lt=incident.opened_at
    ).order_by("-opened_at")
    ids = earlier.values_list("id", flat=True)
    listed = earlier.filter(id__among={*ids[:MOST_LISTED], *ids.exclude(note="")[:MOST_LISTED]})
    notes = Activity.objects.exclude(note="").order_by("-id")[:MOST_NOTES]
    return Earlier(list(listed.prefetch_related(Prefetch("activities", notes, "notes"))), earlier.count())
