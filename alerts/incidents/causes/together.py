"""Tables that are low, high or late together, and share a run or something upstream."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from datetime import timedelta

from alerts.incidents.causes.symptoms import LINEAGE_WINDOW, Reason, Symptom, Tie

STEPS_UP = 3  # further up, nearly all tables have something in common
_WINDOWS = {Reason.SAME_RUN: LINEAGE_WINDOW, Reason.SAME_UPSTREAM: timedelta(hours=2)}


def tie_tables(ties: dict[int, Tie], in_order: Sequence[Symptom], fixed: Collection[int]) -> None:
    """Each that nothing else explains follows the first of them that was not over."""
    firsts: dict[Hashable, Symptom] = {}
    for symptom in in_order:
        if symptom.detached:
            continue
        is_free = symptom.id not in fixed and symptom.id not in ties
        for reason, shared in symptom.shares:
            first = firsts.setdefault((reason, shared), symptom)
            if symptom.at - first.at > _WINDOWS[reason] or first.was_over_before(symptom):
                firsts[reason, shared] = symptom
            elif is_free and first.asset != symptom.asset and not _leads_to(first.id, symptom.id, ties):
                ties[symptom.id], is_free = Tie(first.id, reason), False


def _leads_to(pk: int, cause: int, ties: Mapping[int, Tie]) -> bool:
    way = set()
    while pk in ties and pk not in way:
        way.add(pk)
        pk = ties[pk].via
    return pk == cause


def shared_by(
    trouble: Hashable, run: Hashable | None, above: Mapping[int, tuple[int, int]]
) -> Iterator[tuple[Reason, Hashable]]:
    """For `Symptom.shares`. `above` is a walk up from the table."""
    if run:
        yield Reason.SAME_RUN, (trouble, run)
    yield from ((Reason.SAME_UPSTREAM, (trouble, pk)) for pk, (steps, _) in above.items() if steps)
