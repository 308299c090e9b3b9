"""What people are told besides the error. It takes a fixed number of queries."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import timedelta
from math import inf

from alerts.facts.catalog.lineage import links_below, walk
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.subjects import owners_of, runbooks_of
from alerts.incidents.alerts.background import backgrounds
from alerts.incidents.alerts.models import Alert, Incident
from channels.briefing import MOST_COUNTED
from channels.masking import mask
from channels.message import AssetInfo, Briefing, Item

_Affected = Mapping[int, list[AssetInfo]]
_ENOUGH = 2 * MOST_COUNTED  # of each type; those that the message lists are not counted
_KEPT_FOR = timedelta(seconds=30)


class _KeptIfLarge:
    """Each message of a storm would otherwise read all that its cause affects, to name three."""

    def __init__(self, read: Callable[[Collection[int]], _Affected]) -> None:
        self._read = read
        self._kept: dict[int, tuple[float, list[AssetInfo]]] = {}

    def __call__(self, ids: Collection[int]) -> _Affected:
        now = time.monotonic()
        kept = {pk: one for pk, one in self._kept.items() if now - one[0] < _KEPT_FOR.total_seconds()}
        unread = {pk for pk in ids if pk not in kept}
        found = self._read(unread) if unread else {}
        kept |= {pk: (now, _nearest(assets)) for pk, assets in found.items() if len(assets) > _ENOUGH}
        self._kept = kept
        return {**found, **{pk: assets for pk, (_, assets) in kept.items()}}


def _nearest(assets: Iterable[AssetInfo]) -> list[AssetInfo]:
    counts, nearest = Counter[str](), []
    for asset in assets:
        counts[asset.type] += 1
        if counts[asset.type] <= _ENOUGH:
            nearest.append(asset)
    return nearest


def briefings(items: Collection[Item], whole: Collection[int]) -> dict[int, Briefing]:
    known = backgrounds(items)
    items = [item for item in items if item.id in known]
    # What reads a table is affected by its failed check.
    starts = {item.id: (known[item.id].table or item.asset).id for item in items}
    below = _downstream({start for pk, start in starts.items() if pk in whole})
    followers = _followers({item.incident.id for item in items if item.incident and item.id in whole})
    assets = list(
        Asset.objects.filter(id__among={item.asset.id for item in items}).only("owners", "runbook", "file")
    )
    owners, runbooks = owners_of(assets), runbooks_of(assets)
    files = {asset.pk: asset.file for asset in assets}
    ran = Alert.objects.filter(id__among=starts, run__host__isnull=False)
    hosts = dict(ran.values_list("id", "run__host"))
    found = {}
    for item in items:
        background, details = known[item.id], item.details
        found[item.id] = Briefing(
            owners=owners.get(item.asset.id, ()),
            runbook=details.get("annotations", {}).get("runbook_url")
            or mask(runbooks.get(item.asset.id, "")),
            description=background.description,
            followers=followers.get(item.incident.id, ()) if item.incident else (),
            downstream=below.get(starts[item.id], ()),
            file=files.get(item.asset.id, ""),
            host=hosts.get(item.id) or "",
            tool_url=(item.run and item.run.url) or details.get("url") or background.source_url,
        )
    return found


@_KeptIfLarge
def _downstream(starts: Collection[int]) -> dict[int, list[AssetInfo]]:
    """Nearest first."""
    links = links_below(starts)
    reached = Asset.objects.live().filter(id__among={pk for some in links.values() for pk in some})
    assets = {
        row.id: AssetInfo(row.id, row.type, row.source, row.display_name or row.name)
        for row in reached.values_list("id", "type", "source", "name", "display_name", named=True)
    }
    return {
        start: [assets[pk] for pk in walk(links, [start], inf) if pk != start and pk in assets]
        for start in starts
    }


@_KeptIfLarge
def _followers(incident_ids: Collection[int]) -> Mapping[int, list[AssetInfo]]:
    following = Incident.objects.filter(following__cause__among=incident_ids, resolved_at=None)
    columns = [f"asset__{name}" for name in AssetInfo.__slots__]
    assets = defaultdict(list)
    for cause_id, *asset in sorted(set(following.values_list("following__cause", *columns))):
        assets[cause_id].append(AssetInfo(*asset))
    return assets
