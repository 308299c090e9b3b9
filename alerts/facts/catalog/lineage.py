"""Walking from an asset to those that depend on it."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence

from django.db import connection

from alerts.facts.catalog.models import CHECK_TYPES, Asset

Links = Mapping[int, Sequence[int]]  # each asset's direct consumers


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
    reached = {start: (0, start) for start in starts}
    queue = deque(reached)
    while queue:
        distance, start = reached[above := queue.popleft()]
        for below in links.get(above, ()) if distance < depth else ():
            if below not in reached:
                reached[below] = distance + 1, start
                queue.append(below)
    return reached


def names_below(
    links: Links, starts: Collection[int], names_of: Mapping[int, Sequence[str]], depth: float
) -> dict[int, dict[str, tuple[int, int]]]:
    """For each start, the names on assets within `depth` steps, each with the distance and the nearest asset.

    It walks down from each start or up from each name, whichever are fewer. A storm has many starts.
    """
    bearers, upwards = defaultdict(list), defaultdict(list)
    for pk, names in names_of.items():
        for name in names:
            bearers[name].append(pk)
    found: dict[int, dict[str, tuple[int, int]]] = {start: {} for start in starts}
    if not links or len(starts) <= len(bearers):
        for start, nearest in found.items():
            for pk, (distance, _) in walk(links, [start], depth).items():
                for name in names_of.get(pk, ()):
                    nearest.setdefault(name, (distance, pk))
        return found
    for above, consumers in links.items():
        for below in consumers:
            upwards[below].append(above)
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
