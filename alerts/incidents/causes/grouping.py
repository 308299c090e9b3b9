"""Symptoms into incidents. Pure: the result depends on no id, and on no order of arrival."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from alerts.facts.catalog.lineage import Links
from alerts.incidents.causes.symptoms import SAME_ERROR_WINDOW, Reason, Symptom, Tie
from alerts.incidents.causes.upstream import Upstream


def group(
    symptoms: Iterable[Symptom], links: Links, settled: Mapping[int, Tie | None] = {}
) -> dict[int, Tie]:
    """What each follower follows directly, and why. `settled` symptoms keep the tie that they have."""
    in_order = sorted(symptoms)
    upstream = Upstream(in_order, links)
    failed_runs = defaultdict(list)
    for symptom in in_order:
        if symptom.is_failed_run:
            failed_runs[symptom.workflow, symptom.run].append(symptom)
    ties = {pk: tie for pk, tie in settled.items() if tie}
    for symptom in in_order:
        if symptom.id not in settled and (tie := upstream.tie_of(symptom) or _own_run(symptom, failed_runs)):
            ties[symptom.id] = tie
    _break_cycles(ties, in_order)
    _tie_same_errors(ties, in_order, settled)
    return ties


def roots_of(ties: Mapping[int, Tie]) -> dict[int, int]:
    """The symptom at the root of each follower's incident."""
    roots: dict[int, int] = {}
    for pk in ties:
        way = {}
        while pk in ties and pk not in roots and pk not in way:
            way[pk] = True
            pk = ties[pk].via
        roots.update(dict.fromkeys(way, roots.get(pk, pk)))
    return roots


def _own_run(symptom: Symptom, failed_runs: Mapping[tuple[str, str], Sequence[Symptom]]) -> Tie | None:
    if symptom.is_failed_run or not (attempts := failed_runs.get((symptom.workflow, symptom.run))):
        return None
    attempt = next((attempt for attempt in attempts if attempt.at >= symptom.at), attempts[-1])
    return Tie(attempt.id, Reason.SAME_RUN)


def _break_cycles(ties: dict[int, Tie], in_order: Sequence[Symptom]) -> None:
    """Of symptoms that explain each other, the earliest is the cause."""
    if not ties:
        return
    place = {symptom.id: position for position, symptom in enumerate(in_order)}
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
    ties: dict[int, Tie], in_order: Sequence[Symptom], settled: Mapping[int, Tie | None]
) -> None:
    """Among the symptoms that nothing else explains. These ties point back in time, so they form no cycle."""
    # For each error, its last symptom, and the last of another workflow.
    seen: dict[str, tuple[Symptom, Symptom | None]] = {}
    for symptom in in_order:
        tie = ties.get(symptom.id)
        if not symptom.error or (tie and tie.reason != Reason.SAME_ERROR):
            continue
        last, other = seen.get(symptom.error, (None, None))
        if last and last.asset != symptom.asset:
            other = last
        seen[symptom.error] = symptom, other
        if (
            other
            and symptom.id not in settled
            and symptom.at - other.at <= SAME_ERROR_WINDOW
            and not other.was_over_before(symptom)
        ):
            ties[symptom.id] = Tie(other.id, Reason.SAME_ERROR)
