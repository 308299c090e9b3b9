"""An alert belongs to the shift in which it was queued, or a check after the hand-over would page again."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime

from django.db.models import Max, Min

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
    spans = list(live.values_list("alert_id").annotate(Min("created_at"), Max("created_at")))
    if not spans:
        return cases
    # Few distinct moments, so that alike alerts still share their answers.
    eras = rota.eras(rota.rotations, min(now, *(first for _, first, _ in spans)), now)

    def era_of(at: datetime) -> datetime:
        return eras[bisect_right(eras, at) - 1]

    shifts = {pk: era_of(last) for pk, _, last in spans}
    # A later notice may be for someone else, or the mail that stands in for an earlier one.
    if straddling := [pk for pk, first, _ in spans if era_of(first) != shifts[pk]]:
        rows = live.filter(alert_id__among=straddling).values_list("alert_id", "address", "created_at")
        ranked = sorted((_nearness(rota, address, era_of(at)), era_of(at), pk) for pk, address, at in rows)
        shifts |= {pk: era for _, era, pk in ranked}
    return [case._replace(on_call_at=shifts[case.id]) if case.id in shifts else case for case in cases]


def _nearness(rota: Rota, address: str, moment: datetime) -> list[bool]:
    """Whether they were on call, and whether they were next."""
    return [
        any(address in rota.answerers(pk, moment, is_next).people for pk in rota.rotations)
        for is_next in (False, True)
    ]
