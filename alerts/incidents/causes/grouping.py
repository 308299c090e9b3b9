"""Symptoms into incidents. Pure: the result depends on no id, and on no order of arrival."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime

from alerts.facts.catalog.lineage import Links
from alerts.incidents.causes.symptoms import SAME_ERROR_WINDOW, Reason, Symptom, Tie
from alerts.incidents.causes.together import tie_tables
from alerts.incidents.causes.upstream import Upstream

_NEVER = datetime.max.replace(tzinfo=UTC)


def group(
    symptoms: Iterable[Symptom], links: Links, settled: Mapping[int, Tie | None] = {}
) -> dict[int, Tie]:
    """What each follower follows directly, and why. `settled` symptoms keep the tie that they have."""
    in_order = sorted(symptoms)
    upstream = Upstream(in_order, links)
    by_id = {symptom.id: symptom for symptom in in_order}
    failed_tests = defaultdict(list)
    failed_runs: dict[tuple[str, str], Symptom] = {}
    for symptom in in_order:
        if symptom.is_check and symptom.run and not symptom.is_suite:
            failed_tests[symptom.workflow, symptom.run].append(symptom)
        elif symptom.is_failed_run:
            failed_runs.setdefault((symptom.workflow, symptom.run), symptom)
    ties = {pk: tie for pk, tie in settled.items() if tie}
    fixed = {*settled, *(symptom.id for symptom in in_order if symptom.detached)}
    for symptom in in_order:
        if symptom.id not in fixed and (
            tie := _own_test(symptom, failed_tests)
            or (
                Tie(symptom.follows, Reason.NOT_LOADED)
                if symptom.follows and symptom.follows in by_id
                else None
            )
            or upstream.tie_of(symptom)
            or _own_run(symptom, failed_runs)
        ):
            ties[symptom.id] = tie
    fixed |= _tie_runs_to_their_tables(ties, in_order, fixed)
    _break_cycles(ties, in_order)
    _tie_same_errors(ties, by_id, fixed)
    _tie_repeats(ties, by_id, fixed)
    tie_tables(ties, in_order, fixed)
    _break_cycles(ties, in_order)
    _untie_from_impossible_roots(ties, by_id, fixed)
    _join_attempts(ties, by_id, fixed)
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


def _own_test(symptom: Symptom, failed_tests: Mapping[tuple[str, str], Sequence[Symptom]]) -> Tie | None:
    """A suite fails because a test does, and so does a run that says so."""
    if symptom.is_suite or symptom.blames:
        for test in failed_tests.get((symptom.workflow, symptom.run), ()):
            if symptom.is_suite or test.asset in symptom.blames:
                return Tie(test.id, Reason.SAME_RUN)
    return None


def _own_run(check: Symptom, failed_runs: Mapping[tuple[str, str], Symptom]) -> Tie | None:
    """A check that began to fail once its run had failed cannot be why it did."""
    run = failed_runs.get((check.workflow, check.run)) if check.is_check else None
    if run and run.at < check.onset and not (run.names_parts or run.blames or run.was_over_before(check)):
        return Tie(run.id, Reason.SAME_RUN)
    return None


def _tie_runs_to_their_tables(
    ties: dict[int, Tie], in_order: Sequence[Symptom], fixed: Collection[int]
) -> set[int]:
    """A run follows the table that stays broken longest, of those that nothing explains. Returns the runs."""
    tables = defaultdict(list)
    for symptom in in_order:
        if symptom.is_build and symptom.spoils and symptom.id not in ties:
            tables[symptom.workflow, symptom.run, symptom.at].append(symptom)
    runs = set()
    for run in in_order if tables else ():
        is_free = run.is_failed_run and run.names_parts and run.id not in fixed
        if is_free and (own := tables.get((run.workflow, run.run, run.at))):
            ties[run.id] = Tie(max(own, key=lambda table: table.recovered or _NEVER).id, Reason.SAME_RUN)
            runs.add(run.id)
    return runs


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


def _tie_same_errors(ties: dict[int, Tie], by_id: Mapping[int, Symptom], fixed: Collection[int]) -> None:
    """An error that a job has without any failure upstream outweighs an upstream failure with another."""
    # For each error, its last symptom, and the last of another workflow.
    seen: dict[str, tuple[Symptom, Symptom | None]] = {}
    for pk, symptom in by_id.items():
        if not symptom.error or symptom.detached:
            continue
        last, other = seen.get(symptom.error, (None, None))
        if last and last.asset != symptom.asset:
            other = last
        tie = ties.get(pk)
        via = by_id.get(tie.via) if tie and tie.reason != Reason.SAME_ERROR else symptom
        has_another_error = not via or via.error != symptom.error
        if (
            other
            and (not tie or has_another_error)
            and pk not in fixed
            and symptom.at - other.at <= SAME_ERROR_WINDOW
            and not other.was_over_before(symptom)
            and not _is_coincidence(symptom, other)
        ):
            ties[pk] = Tie(other.id, Reason.SAME_ERROR)
        elif has_another_error:
            continue
        seen[symptom.error] = symptom, other


def _is_coincidence(symptom: Symptom, other: Symptom) -> bool:
    """Two models may well have the same mistake, and each needs its own fix."""
    return symptom.is_build and other.names_parts and not symptom.in_outage


def _tie_repeats(ties: dict[int, Tie], by_id: Mapping[int, Symptom], fixed: Collection[int]) -> None:
    """A repeat follows what the failure before it did, for as long as that is not over."""
    last: dict[tuple[object, ...], Tie | None] = {}
    for pk, symptom in by_id.items():
        streak = symptom.problem, symptom.onset
        tie = last.get(streak)
        via = by_id.get(tie.via) if tie and symptom.onset < symptom.at and pk not in fixed else None
        if tie and via and not via.was_over_before(symptom):
            ties.setdefault(pk, tie)
        last[streak] = ties.get(pk)


def _untie_from_impossible_roots(
    ties: dict[int, Tie], by_id: Mapping[int, Symptom], fixed: Collection[int]
) -> None:
    """A chain may lead to a cause that was over by then, or back to the symptom's own problem."""
    roots: dict[int, int] = {}
    for pk in list(ties):
        way = []
        while pk in ties and pk not in roots:
            way.append(by_id[pk])
            pk = ties[pk].via
        root = roots.get(pk, pk)
        for symptom in reversed(way):
            cause = by_id.get(root) if symptom.id not in fixed else None
            if cause and (cause.was_over_before(symptom) or cause.problem == symptom.problem):
                del ties[symptom.id]
                root = symptom.id
            roots[symptom.id] = root


def _join_attempts(ties: dict[int, Tie], by_id: Mapping[int, Symptom], fixed: Collection[int]) -> None:
    """What follows a run follows its first attempt."""
    first: dict[tuple[int, str], Symptom] = {}
    for pk, symptom in by_id.items():
        if symptom.is_failed_run and symptom.run and pk not in ties:
            first.setdefault((symptom.asset, symptom.run), symptom)
    for pk, tie in ties.items():
        if pk not in fixed and tie.via not in ties and (via := by_id.get(tie.via)) and via.is_failed_run:
            attempt = first.get((via.asset, via.run), via)
            if not attempt.was_over_before(by_id[pk]):
                ties[pk] = tie._replace(via=attempt.id)
