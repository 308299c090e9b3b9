"""An alert belongs to the shift in which it was queued, or a check after the hand-over would page again."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime

from django.db.models import Max

from alerts.routing.resolver.hearing import Case
from alerts.routing.rotations.rota import Rota
from channels.message import Topic
from deliveries.models import Notice


def with_first_shifts(cases: Sequence[Case], rota: Rota, now: datetime) -> Sequence[Case]:
    """One that still waits at the hand-over is moved to the next person by `rerouting`."""
    if not rota.rotations:
        return cases
    to_people = Notice.objects.filter(alert_id__among=[case.id for case in cases], topic=Topic.RAISED, step=0)
    live = to_people.exclude(address="").exclude(state__in=(Notice.State.CANCELLED, Notice.State.FAILED))
    queued = dict(live.values_list("alert_id").annotate(Max("created_at")))
    if not queued:
        return cases
    # Few distinct moments, so that alike alerts still share their answers.
    eras = rota.eras(rota.rotations, min(now, *queued.values()), now)
    return [
        case._replace(on_call_at=eras[bisect_right(eras, at) - 1]) if (at := queued.get(case.id)) else case
        for case in cases
    ]
