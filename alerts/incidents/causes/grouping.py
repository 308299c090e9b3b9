"""Troubles into incidents. Pure: the result depends on no id, and on no order of arrival."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from alerts.facts.catalog.lineage import Links
from alerts.incidents.causes.troubles import SAME_ERROR_WINDOW, Reason, Tie, Trouble
from alerts.incidents.causes.upstream import Upstream


def group(
    troubles: Iterable[Trouble], links: Links, settled: Mapping[int, Tie | None] = {}
) -> dict[int, Tie]:
    """What each follower follows directly, and why. `settled` troubles keep the tie that they have."""
    in_order = sorted(troubles)
    upstream = Upstream(in_order, links)
    failed_runs = defaultdict(list)
    for trouble in in_order:
        if trouble.is_failed_run:
            failed_runs[trouble.workflow, trouble.run].append(trouble)
    ties = {pk: tie for pk, tie in settled.items() if tie}
    for trouble in in_order:
        if trouble.id not in settled and (tie := upstream.tie_of(trouble) or _own_run(trouble, failed_runs)):
            ties[trouble.id] = tie
    _break_cycles(ties, in_order)
    _tie_same_errors(ties, in_order, settled)
    return ties


def roots_of(ties: Mapping[int, Tie]) -> dict[int, int]:
    """The trouble at the root of each follower's incident."""
    roots: dict[int, int] = {}
    for pk in ties:
        way = {}
        while pk in ties and pk not in roots and pk not in way:
            way[pk] = True
            pk = ties[pk].via
        roots.update(dict.fromkeys(way, roots.get(pk, pk)))
    return roots


def _own_run(trouble: Trouble, failed_runs: Mapping[tuple[str, str], Sequence[Trouble]]) -> Tie | None:
    if trouble.is_failed_run or not (attempts := failed_runs.get((trouble.workflow, trouble.run))):
        return None
    attempt = next((attempt for attempt in attempts if attempt.at >= trouble.at), attempts[-1])
    return Tie(attempt.id, Reason.SAME_RUN)


def _break_cycles(ties: dict[int, Tie], in_order: Sequence[Trouble]) -> None:
    """Of troubles that explain each other, the earliest is the cause."""
    if not ties:
        return
    place = {trouble.id: position for position, trouble in enumerate(in_order)}
    reached_from: dict[int, int] = {}
    for start in list(ties):
        pk, way = start, []
        while pk in ties and pk not in reached_from:
            reached_from[pk] = start
            way.append(pk)
            pk = ties[pk].via
        if reached_from.get(pk) == start and way:
            del ties[min(way[way.index(pk) :], key=place.__getitem__)]


def _tie_same_errors(
    ties: dict[int, Tie], in_order: Sequence[Trouble], settled: Mapping[int, Tie | None]
) -> None:
    """Among the troubles that nothing else explains. These ties point back in time, so they form no cycle."""
    # For each error, its last trouble, and the last of another workflow.
    seen: dict[str, tuple[Trouble, Trouble | None]] = {}
    for trouble in in_order:
        tie = ties.get(trouble.id)
        if not trouble.error or (tie and tie.reason != Reason.SAME_ERROR):
            continue
        last, other = seen.get(trouble.error, (None, None))
        if last and last.asset != trouble.asset:
            other = last
        seen[trouble.error] = trouble, other
        if (
            other
            and trouble.id not in settled
            and trouble.at - other.at <= SAME_ERROR_WINDOW
            and not other.was_over_before(trouble)
        ):
            ties[trouble.id] = Tie(other.id, Reason.SAME_ERROR)
