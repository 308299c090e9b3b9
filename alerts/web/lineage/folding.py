"""Which part of a lineage is drawn, so that it stays readable however large it is. Pure."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from alerts.facts.catalog.lineage import Links

MOST_DRAWN = 400
USUAL = 30  # what a depth alone brings
NEIGHBOURS, UNFOLDED = 5, 100  # of one asset: at first, and once it is unfolded
PATHS = 6  # to what is broken, in each direction


class Side(NamedTuple):
    """Upstream or downstream of the focus."""

    links: Links
    came_from: dict[int, int]  # on a shortest path from the focus, nearest first

    @classmethod
    def of(cls, links: Links, focus: int) -> "Side":
        came_from, queue = {focus: focus}, deque([focus])
        while queue:
            for other in links.get(pk := queue.popleft(), ()):
                if other not in came_from:
                    came_from[other] = pk
                    queue.append(other)
        return cls(links, came_from)

    def path_to(self, pk: int) -> list[int]:
        """From the focus."""
        path = [pk]
        while self.came_from[path[-1]] != path[-1]:
            path.append(self.came_from[path[-1]])
        return path[::-1]

    def hidden_at(self, pk: int, drawn: Collection[int]) -> list[int]:
        return [one for one in self.links.get(pk, ()) if one not in drawn] if pk in self.came_from else []


def choose(
    focus: int,
    sides: Sequence[Side],
    depth: int | None,
    unfolded: Collection[int],
    pinned: Mapping[int, bool],
    order: Callable[[int], tuple[int, str]],
) -> dict[int, None]:
    """The assets to draw. Without a depth, nothing is folded.

    `pinned` assets are drawn with their paths: always if the value is true, else only the gravest few.
    """
    drawn = {focus: None}
    for side in sides:
        broken = [pk for pk in side.came_from if pk in pinned and pk != focus]
        for pk in (
            *(pk for pk in broken if pinned[pk]),
            *sorted(broken, key=lambda pk: order(pk)[0])[:PATHS],
        ):
            if len(drawn) + len(path := side.path_to(pk)) <= MOST_DRAWN // 2:
                drawn |= dict.fromkeys(path)
    _spread(drawn, focus, sides, depth, order)
    for pk in unfolded:  # in the order of pressing, so that each finds what the earlier ones brought
        for side in sides if pk in drawn else ():
            room = min(UNFOLDED, MOST_DRAWN - len(drawn))
            drawn |= dict.fromkeys(sorted(side.hidden_at(pk, drawn), key=order)[:room])
    return drawn


def _spread(
    drawn: dict[int, None],
    focus: int,
    sides: Sequence[Side],
    depth: int | None,
    order: Callable[[int], tuple[int, str]],
) -> None:
    """A step at a time in both directions, the gravest neighbours first."""
    most, each = (MOST_DRAWN, MOST_DRAWN) if depth is None else (len(drawn) + USUAL, NEIGHBOURS)
    queue = deque((number, focus, 0) for number in range(len(sides)))
    seen = {(number, focus) for number in range(len(sides))}
    while queue:
        number, pk, steps = queue.popleft()
        if steps == depth:
            continue
        neighbours = sorted(sides[number].links.get(pk, ()), key=lambda one: (one not in drawn, order(one)))
        for place, other in enumerate(neighbours):
            if (other in drawn or (place < each and len(drawn) < most)) and (number, other) not in seen:
                drawn[other] = None
                seen.add((number, other))
                queue.append((number, other, steps + 1))
