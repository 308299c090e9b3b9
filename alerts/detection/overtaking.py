"""Which small reports may be judged ahead of a long backlog."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from alerts.detection.fact_kinds import FACT_KINDS
from alerts.facts.backlog.models import Backlog

SMALL_REPORT = 50  # facts
AHEAD_AT_ONCE = 250


class Overtaking:
    """None passes an earlier report on one of its own assets."""

    def __init__(self) -> None:
        self._assets: dict[int, set[int]] = {}  # by report

    def reports(self) -> list[int]:
        """The newest first, since the oldest are being judged anyway."""
        line = Backlog.objects.filter(retry_at=None).order_by("id")
        waiting: list[Any] = list(line.values_list("id", "size", "gathered_until", named=True))
        small = {one.id: one.size for one in waiting if one.size <= SMALL_REPORT and not one.gathered_until}
        if not small:
            return []
        earlier = [one.id for one in waiting if one.id <= max(small)]
        self._read([pk for pk in earlier if pk not in self._assets])
        free, behind, loads = [], set[int](), Counter[int]()
        for pk in earlier:
            assets = self._assets[pk]
            if pk in small and behind.isdisjoint(assets) and all(loads[a] < AHEAD_AT_ONCE for a in assets):
                free.append(pk)
                loads.update(dict.fromkeys(assets, small[pk]))
            else:
                behind |= assets
        return self._newest(free, loads)

    def _newest(self, free: Sequence[int], loads: Counter[int]) -> list[int]:
        """Each with the earlier ones on its assets. `loads` has the size of all those, by asset."""
        chosen, assets, facts = [], set[int](), 0
        for pk in reversed(free):
            if facts < AHEAD_AT_ONCE or not assets.isdisjoint(self._assets[pk]):
                chosen.append(pk)
                facts += max((loads[asset] for asset in self._assets[pk] - assets), default=0)
                assets |= self._assets[pk]
        return chosen[::-1]

    def _read(self, report_ids: Collection[int]) -> None:
        self._assets |= {pk: set() for pk in report_ids}
        holders = defaultdict[str, defaultdict[Any, list[int]]](lambda: defaultdict(list))
        for pk, kind, ids in Backlog.objects.filter(id__among=report_ids).values_list("id", "kind", "ids"):
            for fact in ids:
                holders[kind][fact].append(pk)
        for kind, reports_of in holders.items():
            of_kind = FACT_KINDS[kind]
            facts = of_kind.model.objects.filter(id__among=reports_of)
            for fact, *assets in facts.values_list("id", *of_kind.assets, *of_kind.touches):
                for pk in reports_of[fact]:
                    self._assets[pk].update(filter(None, assets))
