"""A lineage as a page shows it: boxes with their health, lines, and buttons that unfold the rest."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from django.urls import reverse

from alerts.facts.catalog.lineage import Links
from alerts.facts.catalog.models import AssetType, page_name
from alerts.insight.health import Health, Standing, Surroundings
from alerts.web.lineage.folding import Side, choose
from alerts.web.lineage.layout import lay_out

_LETTERS = 23
_MOST_LINKS = 700


class Look(NamedTuple):
    label: str
    tone: str
    icon: str


LOOKS = {
    Health.FAILING: Look("Failing", "bad", "cancel"),
    Health.WARNING: Look("Warning", "warn", "warning"),
    Health.AFFECTED: Look("Affected", "info", "subdirectory_arrow_right"),
    Health.HEALTHY: Look("Healthy", "good", "check_circle"),
    Health.NEW: Look("No runs yet", "plain", "schedule"),
    Health.RETIRED: Look("Retired", "plain", "archive"),
}


class Tie(NamedTuple):
    """What an incident's page adds to an asset's box."""

    remark: str
    url: str
    parent: int | None = None  # the asset that it follows from, whether or not lineage says so


class Fold(NamedTuple):
    hidden: int
    broken: int


class Box(NamedTuple):
    id: int
    standing: Standing
    url: str
    remark: str
    place: str  # upstream or downstream, and empty for the focus
    steps: int
    sources: list[str]
    upstream: Fold
    downstream: Fold

    @property
    def look(self) -> Look:
        return LOOKS[self.standing.health]

    @property
    def kind(self) -> str:
        return AssetType(self.standing.type).label.capitalize()

    @property
    def short(self) -> str:
        """A table's own name comes last, so its database and schema go first."""
        name = self.standing.label
        while len(name) > _LETTERS and (rest := name.partition(".")[2]):
            name = rest
        return name if len(name) <= _LETTERS else f"{name[:9]}…{name[10 - _LETTERS :]}"


class Line(NamedTuple):
    source: int
    target: int
    path: str
    carries_trouble: bool
    is_tie: bool


def url_of(pk: int, standing: Standing) -> str:
    return reverse(page_name(standing.type), args=[pk])


class Drawing:
    def __init__(
        self, focus: int, depth: int | None, unfolded: Sequence[int], ties: Mapping[int, Tie], current: int
    ) -> None:
        around = Surroundings(focus, ties)
        self.current, self._ties, self._standings = current, ties, around.standings
        self._sources = self._known(around.above)
        below = self._known(around.below)
        self._sides = {"upstream": Side.of(self._known(around.above), focus)}
        reached = cache(lambda pk: Side.of(below, pk).came_from)
        self._tied = {
            (tie.parent, pk)
            for pk, tie in ties.items()
            if tie.parent and pk not in reached(tie.parent) and pk not in self._sides["upstream"].came_from
        }
        for parent, pk in sorted(self._tied):
            below[parent].append(pk)
            self._sources[pk].append(parent)
        self._sides["downstream"] = Side.of(below, focus)
        pinned = {pk: False for pk, one in self._standings.items() if one.health.is_broken or pk in ties}
        self._drawn = choose(
            focus, list(self._sides.values()), depth, unfolded, pinned | {current: True}, self._order
        )
        everything = {pk for side in self._sides.values() for pk in side.came_from}
        counts = Counter(self._standings[pk].health for pk in everything)
        self.total = len(everything)
        self.legend = [(LOOKS[health], counts[health]) for health in Health if counts[health]]
        self.boxes = sorted(
            map(self._box, self._drawn),
            key=lambda box: (-box.steps if box.place == "upstream" else box.steps, *self._order(box.id)),
        )

    def _known(self, links: Links) -> defaultdict[int, list[int]]:
        """Without an asset that was deleted meanwhile."""
        return defaultdict(
            list, {pk: [o for o in some if o in self._standings] for pk, some in links.items()}
        )

    def _order(self, pk: int) -> tuple[int, str]:
        return self._standings[pk].health.rank, self._standings[pk].name

    def _box(self, pk: int) -> Box:
        place, side = next((place, side) for place, side in self._sides.items() if pk in side.came_from)
        steps, standing = len(side.path_to(pk)) - 1, self._standings[pk]
        tie = self._ties.get(pk) or Tie("", url_of(pk, standing))
        hidden = (side.hidden_at(pk, self._drawn) for side in self._sides.values())
        folds = [Fold(len(ids), sum(self._standings[one].health.is_broken for one in ids)) for ids in hidden]
        sources = sorted(self._standings[one].label for one in self._sources[pk] if one in self._drawn)
        return Box(pk, standing, tie.url, tie.remark, place * bool(steps), steps, sources, *folds)

    def laid_out(self) -> dict[str, object]:
        position = {box.id: number for number, box in enumerate(self.boxes)}
        links = [(one, pk) for pk in position for one in self._sources[pk] if one in position and one != pk]
        up, down = (side.came_from for side in self._sides.values())
        # Of too many, those stay that hold the drawing together.
        kept = sorted(links, key=lambda link: up.get(link[0]) != link[1] and down.get(link[1]) != link[0])
        kept = sorted(set(kept[:_MOST_LINKS]), key=lambda link: (position[link[0]], position[link[1]]))
        layout = lay_out(len(position), tuple((position[a], position[b]) for a, b in kept))
        lines = [
            Line(a, b, path, self._standings[a].health.rank <= Health.AFFECTED.rank, (a, b) in self._tied)
            for (a, b), path in zip(kept, layout.paths, strict=True)
        ]
        return {
            "layout": layout,
            "placed": list(zip(self.boxes, layout.corners, strict=True)),
            "lines": sorted(lines, key=lambda line: line.carries_trouble),
            "lines_left_out": max(0, len(links) - _MOST_LINKS),
        }
