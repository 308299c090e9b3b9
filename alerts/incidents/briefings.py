"""What people are told besides the error. It takes a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from math import inf

from alerts.facts.catalog.lineage import links_below, walk
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.subjects import owners_of, runbooks_of
from alerts.incidents.alerts.background import backgrounds
from alerts.incidents.alerts.models import Alert, Incident
from channels.masking import mask
from channels.message import AssetInfo, Briefing, Item


def briefings(items: Collection[Item]) -> dict[int, Briefing]:
    known = backgrounds(items)
    items = [item for item in items if item.id in known]
    # What reads a table is affected by its failed check.
    starts = {item.id: (known[item.id].table or item.asset).id for item in items}
    below = _downstream(set(starts.values()))
    followers = _followers({item.incident.id for item in items if item.incident})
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
            downstream=below[starts[item.id]],
            file=files.get(item.asset.id, ""),
            host=hosts.get(item.id) or "",
            tool_url=(item.run and item.run.url) or details.get("url") or background.source_url,
        )
    return found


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


def _followers(incident_ids: Collection[int]) -> Mapping[int, list[AssetInfo]]:
    following = Incident.objects.filter(following__cause__among=incident_ids, resolved_at=None)
    columns = [f"asset__{name}" for name in AssetInfo.__slots__]
    assets = defaultdict(list)
    for cause_id, *asset in sorted(set(following.values_list("following__cause", *columns))):
        assets[cause_id].append(AssetInfo(*asset))
    return assets
