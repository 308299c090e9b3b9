"""An incident's page: its lineage as a tree that grows downwards, which suits a phone and forty followers."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import OuterRef, Subquery

from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert, Incident
from alerts.incidents.causes.models import Follower, Link
from alerts.incidents.causes.symptoms import Reason
from channels.text import cut

MOST_DRAWN = 60
_ROW, _INDENT, _MARGIN, _LETTER = 44, 20, 12, 7.5
_WHY: dict[str, str] = {
    Reason.LINEAGE: "downstream of {}",
    Reason.SAME_RUN: "in the same run of {}",
    Reason.SAME_ERROR: "same error as {}",
    Reason.SAME_UPSTREAM: "shares an upstream with {}",
    Reason.NOT_LOADED: "not loaded because of {}",
}


class DrawnAsset(NamedTuple):
    label: str
    remark: str
    url: str
    incident: Incident | None = None  # without one, an asset on the way
    dashed: bool = False


class Placed(NamedTuple):
    node: DrawnAsset
    x: int
    y: int
    line: str  # an SVG path from its parent


@dataclass
class Drawing:
    why: str  # that the page's incident follows the cause
    followers: int
    left_out: int
    nodes: Sequence[Placed]

    @property
    def height(self) -> int:
        return len(self.nodes) * _ROW

    @property
    def width(self) -> int:
        ends = (p.x + _LETTER * max(len(p.node.label), len(p.node.remark) * 0.9) for p in self.nodes)
        return round(max(ends)) + 2 * _MARGIN


def drawing_of(incident: Incident) -> Drawing | None:
    """Of its cause with all followers, each where the link of its latest alert puts it."""
    cause = Incident.objects.filter(followers__incident=incident).select_related("asset").first() or incident
    followers = Follower.objects.filter(cause=cause)
    if not (count := followers.count()):
        return None
    ids = list(
        followers.order_by("incident__opened_at", "incident").values_list("incident", flat=True)[:MOST_DRAWN]
    )
    if cause != incident and incident.pk not in ids:
        ids[-1:] = [incident.pk]
    drawn = Incident.objects.filter(id__among=ids).order_by("opened_at", "id")
    latest = Alert.objects.filter(incident=OuterRef("pk")).order_by("-id").values("id")[:1]
    links = Link.objects.filter(alert__in=drawn.order_by().values_list(Subquery(latest)))
    by_incident = {link.alert.incident_id: link for link in links.select_related("alert", "via__asset")}
    nodes, children = _tree(cause, [(one, by_incident.get(one.pk)) for one in drawn])
    why = _why(by_incident.get(incident.pk), cause)
    return Drawing(why, count, count - len(ids), list(_placed(cause.pk, nodes, children)))


def _why(link: Link | None, cause: Incident) -> str:
    if link is None:
        return ""
    # Each failure is tied to the one before it, but to a reader they all share the first one's error.
    followed = cause if link.reason == Reason.SAME_ERROR else link.via
    return _WHY[link.reason].format(cut(followed.asset.name, 60))


def _tree(
    cause: Incident, followers: Sequence[tuple[Incident, Link | None]]
) -> tuple[dict[Hashable, DrawnAsset], dict[Hashable, list[Hashable]]]:
    passed = {pk for _, link in followers if link for pk in link.through}
    assets = {asset.pk: asset for asset in Asset.objects.filter(id__among=passed)}
    nodes: dict[Hashable, DrawnAsset] = {cause.pk: _node(cause, "likely cause")}
    children = defaultdict[Hashable, list[Hashable]](list)
    for follower, link in followers:
        same_error = link is not None and link.reason == Reason.SAME_ERROR
        via = link.via.incident_id if link and not same_error else None
        parent: Hashable = via if via in nodes else cause.pk  # only what is drawn already, so no circle forms
        for asset in filter(None, map(assets.get, link.through if link else ())):
            if (key := (parent, asset.pk)) not in nodes:
                nodes[key] = DrawnAsset(
                    cut(asset.name, 80), asset.get_type_display(), asset.get_absolute_url()
                )
                children[parent].append(key)
            parent = key
        nodes[follower.pk] = _node(follower, _why(link, cause), dashed=same_error)
        children[parent].append(follower.pk)
    return nodes, children


def _node(incident: Incident, why: str, *, dashed: bool = False) -> DrawnAsset:
    remark = " · ".join(filter(None, [incident.get_state_display(), why]))
    return DrawnAsset(cut(incident.title, 80), remark, incident.get_absolute_url(), incident, dashed)


def _placed(
    root: Hashable, nodes: Mapping[Hashable, DrawnAsset], children: Mapping[Hashable, Sequence[Hashable]]
) -> Iterator[Placed]:
    waiting: list[tuple[Hashable, Placed | None]] = [(root, None)]
    y = _ROW // 3
    while waiting:
        key, parent = waiting.pop()
        x = parent.x + _INDENT if parent else _MARGIN
        placed = Placed(nodes[key], x, y, f"M{parent.x} {parent.y + 8}V{y}H{x - 8}" if parent else "")
        yield placed
        waiting += [(child, placed) for child in reversed(children.get(key, ()))]
        y += _ROW
