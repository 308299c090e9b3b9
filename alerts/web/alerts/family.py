"""An incident with its cause and that cause's followers, as its page's lineage shows them."""

from collections.abc import Collection
from typing import NamedTuple

from django.db.models import OuterRef, Subquery

from alerts.facts.catalog.subjects import subjects_of
from alerts.incidents.alerts.models import Alert, Incident, State
from alerts.incidents.causes.models import Follower, Link
from alerts.incidents.causes.symptoms import Reason
from alerts.web.lineage.drawing import Tie
from channels.text import cut

MOST_TIED = 60
_WHY: dict[str, str] = {
    Reason.LINEAGE: "downstream of {}",
    Reason.SAME_RUN: "in the same run of {}",
    Reason.SAME_ERROR: "same error as {}",
    Reason.SAME_UPSTREAM: "shares an upstream with {}",
    Reason.NOT_LOADED: "not loaded because of {}",
}


class Family:
    def __init__(self, incident: Incident) -> None:
        self._incident = incident
        cause = Incident.objects.filter(followers__incident=incident).select_related("asset").first()
        self.cause = cause or incident
        self.followers = Follower.objects.filter(cause=self.cause).count()

    def why(self) -> str:
        """That the incident follows the cause."""
        return self._why(_links_of([self._incident.pk]).get(self._incident.pk))

    def _why(self, link: Link | None) -> str:
        if link is None:
            return ""
        # Each failure is tied to the one before it, but to a reader they all share the first one's error.
        followed = self.cause if link.reason == Reason.SAME_ERROR else link.via
        return _WHY[link.reason].format(cut(followed.asset.name, 60))

    def ties(self) -> "Ties":
        followers = Follower.objects.filter(cause=self.cause).order_by("incident__opened_at", "incident")
        ids = {*followers.values_list("incident", flat=True)[:MOST_TIED], self._incident.pk} - {self.cause.pk}
        tied, links = list(Incident.objects.filter(id__among=ids).order_by("opened_at", "id")), _links_of(ids)
        # A check is drawn as its table.
        subjects = subjects_of({self.cause.asset_id, *(one.asset_id for one in tied)})
        drawn_as = {pk: min(subject.tables, default=pk) for pk, subject in subjects.items()}
        focus = drawn_as[self.cause.asset_id]
        ties = {focus: _tie(self.cause, "likely cause")} if tied else {}
        for one in tied:
            link = links.get(one.pk)
            via = drawn_as.get(link.via.asset_id) if link and link.reason != Reason.SAME_ERROR else None
            parent = via if via in ties else focus  # only what is there already, so no circle forms
            ties.setdefault(drawn_as[one.asset_id], _tie(one, self._why(link), parent))
        return Ties(focus, drawn_as[self._incident.asset_id], ties)


class Ties(NamedTuple):
    focus: int
    current: int
    by_asset: dict[int, Tie]


def _links_of(incident_ids: Collection[int]) -> dict[int | None, Link]:
    """That of each one's latest alert."""
    latest = Alert.objects.filter(incident=OuterRef("pk")).order_by("-id").values("id")[:1]
    alerts = Incident.objects.filter(id__among=incident_ids).values_list(Subquery(latest))
    links = Link.objects.filter(alert__in=alerts).select_related("alert", "via__asset")
    return {link.alert.incident_id: link for link in links}


def _tie(incident: Incident, why: str, parent: int | None = None) -> Tie:
    state = "" if incident.state == State.OPEN else incident.state
    return Tie(", ".join(filter(None, [state, why])), incident.get_absolute_url(), parent)
