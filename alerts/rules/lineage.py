"""Walking from an asset to those that depend on it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from django.db import connection

from alerts.catalog.models import Asset
from alerts.rules.vocabulary import CHECK_TYPES

Links = Mapping[int, Sequence[int]]  # each asset's direct consumers


def links_below(starts: Collection[int]) -> Links:
    """All lineage downstream of these assets, in one query. A table's checks are not its consumers."""
    links = defaultdict(list)
    if starts:
        edges = Asset.upstream.through.objects.exclude(from_asset__type__in=sorted(CHECK_TYPES))
        all_edges, parameters = edges.values_list("to_asset", "from_asset").query.sql_with_params()
        first, ids = Asset.objects.filter(id__among=starts).values("id").query.sql_with_params()
        with connection.cursor() as cursor:
            # UNION drops what it has seen, which ends a cycle.
            cursor.execute(
                f"WITH RECURSIVE edge (above, below) AS NOT MATERIALIZED ({all_edges}), "
                f"reached (id) AS ({first} UNION SELECT below FROM reached JOIN edge ON above = id) "
                "SELECT above, below FROM reached JOIN edge ON above = id",
                [*parameters, *ids],
            )
            for above, below in sorted(cursor.fetchall()):
                links[above].append(below)
    return links


def walk(links: Links, starts: Sequence[int], depth: float) -> Iterator[tuple[int, int]]:
    """Each asset within `depth` steps, with its distance. Breadth first, so that the shortest path counts."""
    seen, level, distance = set(starts), list(starts), 0
    while level:
        yield from ((pk, distance) for pk in level)
        distance += 1
        if distance > depth:
            return
        level = list(dict.fromkeys(below for pk in level for below in links.get(pk, ()) if below not in seen))
        seen.update(level)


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
