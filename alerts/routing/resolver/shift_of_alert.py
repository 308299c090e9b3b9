"""An alert belongs to the shift in which it was queued, or a check after the hand-over would page again."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cache

from django.db.models import Max, Min, QuerySet

from alerts.routing.resolver.hearing import Case, Hearing
from alerts.routing.rotations.rota import Rota
from channels.message import Topic
from deliveries.models import Notice


def with_first_shifts(cases: Sequence[Case], rota: Rota, now: datetime) -> Sequence[Case]:
    """One that still waits at the hand-over is moved to the next person by `rerouting`."""
    if not rota.rotations:
        return cases
    live = _live_to_people([case.id for case in cases])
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


def without_successors(hearings: list[Hearing], rota: Rota) -> list[Hearing]:
    """Less a rotation's new person, where another of its people has the alert or is about to.

    The time of queueing does not name that one if they have left since, or if the clock has jumped.
    """
    alert_ids = [h.case.id for h in hearings if any(one.rotation_id for one in h.recipients)]
    if not alert_ids:
        return hearings
    queued, people_of = defaultdict[int, set[str]](set), cache(rota.people_of)
    for pk, address in (
        _live_to_people(alert_ids).filter(only_follows=None).values_list("alert_id", "address")
    ):
        queued[pk].add(address)

    def kept(hearing: Hearing) -> Hearing:
        theirs = queued[hearing.case.id]
        if not (earlier := theirs - {one.address for one in hearing.recipients}):
            return hearing
        recipients = [
            one
            for one in hearing.recipients
            if not one.rotation_id or one.address in theirs or earlier.isdisjoint(people_of(one.rotation_id))
        ]
        return hearing._replace(recipients=recipients)

    return list(map(kept, hearings))


def _live_to_people(alert_ids: Sequence[int]) -> QuerySet[Notice]:
    first = Notice.objects.filter(alert_id__among=alert_ids, topic=Topic.RAISED, step=0)
    return first.exclude(address="").exclude(state__in=(Notice.State.CANCELLED, Notice.State.FAILED))


def _nearness(rota: Rota, address: str, moment: datetime) -> list[bool]:
    """Whether they were on call, and whether they were next."""
    return [
        any(address in rota.answerers(pk, moment, is_next).people for pk in rota.rotations)
        for is_next in (False, True)
    ]
