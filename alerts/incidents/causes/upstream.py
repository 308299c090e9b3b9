"""Finding the symptom upstream that explains another, in time that is linear in the lineage."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from operator import attrgetter

from alerts.facts.catalog.lineage import Links, nearest_starts
from alerts.incidents.causes.symptoms import LINEAGE_WINDOW, SKEW, Reason, Symptom, Tie

NEAREST = 16  # affected assets that are considered upstream of each asset
_LONGEST_WAY = 4
_NEVER = datetime.max.replace(tzinfo=UTC)
_at = attrgetter("at")


class Upstream:
    def __init__(self, in_order: Sequence[Symptom], links: Links) -> None:
        histories = defaultdict[int, dict[int, list[Symptom]]](dict)
        for symptom in in_order:
            for spoilt in symptom.spoils:
                histories[spoilt].setdefault(symptom.asset, []).append(symptom)
        # For each spoilt asset, the history of each workflow or check that speaks of it.
        self._histories = {
            spoilt: sorted(found.values(), key=_staying_power, reverse=True)[:NEAREST]
            for spoilt, found in histories.items()
        }
        starts = sorted(histories, key=lambda pk: _staying_power(self._histories[pk][0]), reverse=True)
        self._nearest = nearest_starts(links, starts, NEAREST)

    def tie_of(self, symptom: Symptom) -> Tie | None:
        """A run with a failed part that nothing upstream explains has a problem of its own."""
        ties = []
        for assets in symptom.needs:
            if not (tie := self._best(symptom, assets)):
                return None
            ties.append(tie)
        return ties[0] if ties else None

    def _best(self, symptom: Symptom, assets: Sequence[int]) -> Tie | None:
        """The nearest that came before it; failing that, the nearest that came just after."""
        best = None
        for cause, spoilt, asset in self._candidates(symptom, assets):
            if best is None or cause.at <= symptom.at:
                way = [pk for pk in self._way(spoilt, asset) if pk not in (cause.asset, symptom.asset)]
                is_its_step = cause.is_check and spoilt == cause.asset and _of_one_run(cause, symptom)
                if cause.is_build and symptom.is_failed_run:
                    is_its_step = (cause.workflow, cause.run) == (symptom.workflow, symptom.run)
                best = Tie(cause.id, Reason.SAME_RUN if is_its_step else Reason.LINEAGE, way)
            if cause.at <= symptom.at:
                break
        return best

    def _candidates(self, symptom: Symptom, assets: Sequence[int]) -> Iterator[tuple[Symptom, int, int]]:
        for asset in assets:
            for spoilt in self._nearest.get(asset, ()):
                for history in self._histories[spoilt]:
                    after = bisect_right(history, symptom.at, key=_at)
                    for cause in history[max(after - 1, 0) : after + 1]:
                        # A table's check breaks neither its other checks nor the step that builds it.
                        only_looked = cause.is_check and spoilt != cause.asset and spoilt in assets
                        if not only_looked and _may_explain(cause, symptom, spoilt):
                            yield cause, spoilt, asset

    def _way(self, spoilt: int, asset: int) -> list[int]:
        way = [asset]
        while way[0] != spoilt and len(way) < _LONGEST_WAY:
            way.insert(0, self._nearest[way[0]][spoilt])
        return way


def _may_explain(cause: Symptom, symptom: Symptom, spoilt: int) -> bool:
    length, together = cause.at - cause.began, _of_one_run(cause, symptom)
    if cause.asset == symptom.asset or cause.was_over_before(symptom):
        return False
    # Such a run has failed because of its tables, which speak for themselves.
    if symptom.is_build and cause.is_failed_run and (cause.names_parts or cause.workflow == symptom.workflow):
        return False
    is_own_check = symptom.is_check and not cause.is_check and symptom.workflow == cause.workflow != ""
    # The check may be why the run failed, unless a step that builds tables broke, or the run was over.
    if is_own_check and not (together and (spoilt != cause.asset or symptom.at > cause.at)):
        return False
    is_own_run = cause.is_check and not symptom.is_check and symptom.workflow == cause.workflow != ""
    # A step that the tool ran in spite of a check was not stopped by it.
    if is_own_run and spoilt != cause.asset and symptom.names_parts:
        return False
    # How long before a cause's end its harm can show. Nothing comes of a run that has not started.
    lead = SKEW if not length else length if together else min(length, SKEW)
    if not -lead <= symptom.at - cause.at <= LINEAGE_WINDOW:
        return False
    was_failing_already = symptom.onset < cause.onset - lead
    lived_with_it = (
        symptom.onset - cause.onset > LINEAGE_WINDOW
        and symptom.succeeded_at is not None
        and symptom.succeeded_at > cause.onset
    )
    return not (was_failing_already or lived_with_it)


def _of_one_run(cause: Symptom, symptom: Symptom) -> bool:
    """Of a run and its check. Two tools may each have a workflow of one name, so never of two runs."""
    is_same = cause.workflow == symptom.workflow and cause.run == symptom.run
    return is_same and bool(cause.workflow) and cause.is_check != symptom.is_check


def _staying_power(history: Sequence[Symptom]) -> tuple[datetime, int]:
    """Of equally near symptoms, one that is not over is tried first, and then one that began earlier."""
    return history[-1].recovered or _NEVER, -round(history[0].at.timestamp() * 1e6)
