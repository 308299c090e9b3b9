"""Walking from an asset to those that depend on it."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import TypeVar

from django.db import connection

from alerts.facts.catalog.models import CHECK_TYPES, Asset

Links = Mapping[int, Sequence[int]]  # each asset's direct consumers
N = TypeVar("N")


def links_below(starts: Collection[int]) -> Links:
    """All lineage downstream of these assets, in one query. A table's checks are not its consumers."""
    return _links_from(starts, "to_asset", "from_asset", CHECK_TYPES)


def links_above(starts: Collection[int]) -> Links:
    """The other way: each asset's direct sources, for all that these depend on."""
    return _links_from(starts, "from_asset", "to_asset", ())


def assets_above(start: int) -> set[int]:
    """Everything that this asset depends on, in one query."""
    return {pk for sources in links_above([start]).values() for pk in sources} - {start}


def _links_from(starts: Collection[int], near: str, far: str, skipped_types: Collection[str]) -> Links:
    links = defaultdict(list)
    if starts:
        edges = Asset.upstream.through.objects.exclude(**{f"{far}__type__in": sorted(skipped_types)})
        all_edges, parameters = edges.values_list(near, far).query.sql_with_params()
        first, ids = Asset.objects.filter(id__among=starts).values("id").query.sql_with_params()
        with connection.cursor() as cursor:
            # UNION drops what it has seen, which ends a cycle.
            cursor.execute(
                f"WITH RECURSIVE edge (near, far) AS NOT MATERIALIZED ({all_edges}), "
                f"reached (id) AS ({first} UNION SELECT far FROM reached JOIN edge ON near = id) "
                "SELECT near, far FROM reached JOIN edge ON near = id",
                [*parameters, *ids],
            )
            for one, other in sorted(cursor.fetchall()):
                links[one].append(other)
    return links


def walk(links: Links, starts: Iterable[int], depth: float) -> dict[int, tuple[int, int]]:
    """Each asset within `depth` steps, nearest first, with its distance and the start that is nearest."""
    return dict(walking(links, starts, depth))


def walking(links: Links, starts: Iterable[int], depth: float) -> Iterator[tuple[int, tuple[int, int]]]:
    """The items of `walk`, for a caller that may stop early."""
    queue = deque({start: (0, start) for start in starts}.items())
    reached = {start for start, _ in queue}
    while queue:
        yield (item := queue.popleft())
        above, (distance, start) = item
        for below in links.get(above, ()) if distance < depth else ():
            if below not in reached:
                reached.add(below)
                queue.append((below, (distance + 1, start)))


def reversed_links(links: Links) -> Links:
    upwards = defaultdict(list)
    for above, consumers in links.items():
        for below in consumers:
            upwards[below].append(above)
    return upwards


def bits_below(links: Links, own: Mapping[int, int], depth: float) -> dict[int, int]:
    """For each asset, the union of its bits and those of all within `depth` steps."""
    order, bits, steps, changed = _consumers_first(links), dict(own), 0, True
    while changed and steps < depth:
        # Without a limit, a pass may use what it has just found, and only a cycle needs another.
        before, steps, changed = bits if depth == inf else dict(bits), steps + 1, False
        for above in order:
            found = had = bits.get(above, 0)
            for below in links[above]:
                found |= before.get(below, 0)
            if found != had:
                bits[above], changed = found, True
    return bits


def _consumers_first(links: Links) -> list[int]:
    """The assets that have consumers, each after its consumers as far as cycles allow."""
    order, seen, stack = [], set(), [(pk, False) for pk in links]
    while stack:
        pk, is_done = stack.pop()
        if is_done:
            order.append(pk)
        elif pk not in seen and pk in links:
            seen.add(pk)
            stack += [(pk, True), *((below, False) for below in links[pk])]
    return order


def names_below(
    links: Links, starts: Collection[int], names_of: Mapping[int, Sequence[N]], depth: float
) -> dict[int, dict[N, tuple[int, int]]]:
    """For each start, the names on assets within `depth` steps, each with the distance and the nearest asset.

    It walks down from each start or up from each name, whichever are fewer. A storm has many starts.
    """
    bearers = defaultdict(list)
    for pk, names in names_of.items():
        for name in names:
            bearers[name].append(pk)
    found: dict[int, dict[N, tuple[int, int]]] = {start: {} for start in starts}
    if not links or len(starts) <= len(bearers):
        for start, nearest in found.items():
            for pk, (distance, _) in walk(links, [start], depth).items():
                for name in names_of.get(pk, ()):
                    nearest.setdefault(name, (distance, pk))
        return found
    upwards = reversed_links(links)
    for name, assets in bearers.items():
        for pk, way in walk(upwards, assets, depth).items():
            if pk in found:
                found[pk][name] = way
    return found


def nearest_starts(links: Links, starts: Sequence[int], most: int) -> dict[int, dict[int, int]]:
    """For each asset, the `most` nearest starts that reach it, each with the asset that it came through.

    One pass for all starts, where a `walk` from each would be quadratic. Earlier starts win a tie.
    """
    nearest = {start: {start: start} for start in starts}
    level = [(start, start) for start in starts]
    while level:
        reached = []
        for above, start in level:
            for below in links.get(above, ()):
                found = nearest.setdefault(below, {})
                if len(found) < most and start not in found:
                    found[start] = above
                    reached.append((below, start))
        level = reached
    return nearest
