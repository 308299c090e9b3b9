"""Incidents as pages and the API list them: one row for each cause. Call `regroup` first."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Window
from django.db.models.functions import RowNumber

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.facts.catalog.subjects import owned_by, owners_of
from alerts.incidents.alerts.models import Incident
from alerts.incidents.causes.models import Follower

FOLLOWERS_LISTED = 50


class Row(NamedTuple):
    incident: Incident
    owners: Sequence[str]
    cause: Incident | None = None  # if that is not listed above it
    followers: Sequence["Row"] = ()
    follower_count: int = 0


def asked_for() -> Q:
    """What a monitor found stays off the lists, unless a rule asks for it or someone has it to do."""
    return Q(unasked=None) | Q(assignee__isnull=False)


def heads(matching: QuerySet[Incident]) -> QuerySet[Incident]:
    """Those of the matching incidents that have a row of their own."""
    return matching.filter(~is_folded(matching))


def is_folded(matching: QuerySet[Incident]) -> Exists:
    """A follower goes under a cause that matches too, but nothing unresolved goes under a resolved one."""
    cause_matches = Exists(matching.filter(pk=OuterRef("cause")))
    return Exists(_foldable().filter(cause_matches, incident=OuterRef("pk")))


def _foldable() -> QuerySet[Follower]:
    return Follower.objects.filter(Q(cause__resolved_at=None) | Q(incident__resolved_at__isnull=False))


def concerning(user: User, assignee_field: str = "assignee") -> Q:
    """Assigned to this person, or owned by them or by one of their teams."""
    teams = [team.name for team in Directory().teams_of(user)]
    return Q((assignee_field, user)) | Q(asset__among=owned_by(user.email, *teams))


def rows_of(ids: Sequence[int], matching: QuerySet[Incident]) -> list[Row]:
    """In the order of the ids, each with the first of its matching followers, the resolved ones last."""
    folded = _foldable().filter(Exists(matching.filter(pk=OuterRef("incident"))), cause__among=ids)
    counts = dict(folded.values_list("cause").annotate(Count("incident")))
    order = (F("incident__resolved_at").asc(nulls_first=True), F("incident__opened_at"), F("incident"))
    placed = folded.annotate(place=Window(RowNumber(), partition_by="cause", order_by=order))
    first = placed.filter(place__lte=FOLLOWERS_LISTED).values_list("place", "incident", "cause")
    under = {pk: cause for _, pk, cause in sorted(first)}
    causes = dict(Follower.objects.filter(incident__among=ids).values_list("incident", "cause"))
    wanted = Incident.objects.filter(id__among={*ids, *under, *causes.values()})
    incidents = {incident.pk: incident for incident in wanted.select_related("asset", "assignee")}
    owners = owners_of([incident.asset for incident in incidents.values()])
    followers = defaultdict(list)
    for pk, cause in under.items():
        if follower := incidents.get(pk):
            followers[cause].append(Row(follower, owners[follower.asset_id]))
    return [
        Row(one, owners[one.asset_id], incidents.get(causes.get(pk, 0)), followers[pk], counts.get(pk, 0))
        for pk in ids
        if (one := incidents.get(pk))
    ]
