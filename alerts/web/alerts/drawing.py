"""An incident's page: its lineage as a tree that grows downwards, which suits a phone and forty followers."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, Q

from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert, State
from alerts.incidents.causes.models import Link
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.causes.symptoms import Reason
from channels.text import cut

MOST_DRAWN = 60
_ROW, _INDENT, _MARGIN, _LETTER = 44, 20, 12, 7.5
_WHY: dict[str, str] = {
    Reason.LINEAGE: "downstream of {}",
    Reason.SAME_RUN: "in the same run of {}",
    Reason.SAME_ERROR: "same error as {}",
}


class DrawnAsset(NamedTuple):
    label: str
    remark: str
    url: str
    alert: Alert | None = None  # without one, an asset on the way
    dashed: bool = False


class Placed(NamedTuple):
    node: DrawnAsset
    x: int
    y: int
    line: str  # an SVG path from its parent


@dataclass
class Incident:
    cause: Alert
    why: str  # that the page's alert belongs to it
    followers: int
    open_followers: int
    left_out: int
    nodes: Sequence[Placed]

    @property
    def height(self) -> int:
        return len(self.nodes) * _ROW

    @property
    def width(self) -> int:
        ends = (p.x + _LETTER * max(len(p.node.label), len(p.node.remark) * 0.9) for p in self.nodes)
        return round(max(ends)) + 2 * _MARGIN


def incident_of(alert: Alert) -> Incident | None:
    regroup()
    links = Link.objects.select_related("alert__asset", "via__asset")
    own = links.filter(alert=alert).select_related("cause").first()
    cause = own.cause if own else alert
    counts = Link.objects.filter(cause=cause).aggregate(
        all=Count("pk"), open=Count("pk", filter=Q(alert__state=State.OPEN))
    )
    if not counts["all"]:
        return None
    drawn = list(links.filter(cause=cause).order_by("alert__occurred_at", "alert")[:MOST_DRAWN])
    if own and own not in drawn:
        drawn[-1:] = [own]
    nodes, children = _tree(cause, drawn)
    return Incident(
        cause,
        _why(own, cause) if own else "",
        counts["all"],
        counts["open"],
        counts["all"] - len(drawn),
        list(_placed(cause.pk, nodes, children)),
    )


def _why(link: Link, cause: Alert) -> str:
    # Each failure is tied to the one before it, but to a reader they all share the first one's error.
    followed = cause if link.reason == Reason.SAME_ERROR else link.via
    return _WHY[link.reason].format(cut(followed.asset.name, 60))


def _tree(
    cause: Alert, links: Sequence[Link]
) -> tuple[dict[Hashable, DrawnAsset], dict[Hashable, list[Hashable]]]:
    assets = {a.pk: a for a in Asset.objects.filter(id__among={pk for link in links for pk in link.through})}
    drawn = {link.alert_id for link in links}
    nodes: dict[Hashable, DrawnAsset] = {cause.pk: _node(cause, "likely cause")}
    children = defaultdict[Hashable, list[Hashable]](list)
    for link in links:
        same_error = link.reason == Reason.SAME_ERROR
        parent: Hashable = link.via_id if link.via_id in drawn and not same_error else cause.pk
        for asset in filter(None, map(assets.get, link.through)):
            if (key := (parent, asset.pk)) not in nodes:
                nodes[key] = DrawnAsset(
                    cut(asset.name, 80), asset.get_type_display(), asset.get_absolute_url()
                )
                children[parent].append(key)
            parent = key
        nodes[link.alert_id] = _node(link.alert, _why(link, cause), dashed=same_error)
        children[parent].append(link.alert_id)
    return nodes, children


def _node(alert: Alert, why: str, *, dashed: bool = False) -> DrawnAsset:
    return DrawnAsset(
        cut(alert.title, 80), f"{alert.state.capitalize()} · {why}", alert.get_absolute_url(), alert, dashed
    )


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
