from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby
from typing import Any

from alerts.facts.catalog.describe import link_assets
from alerts.facts.catalog.identity import Newcomer, workflows_seen
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset
from config.file.asset_names import AssetName, Catalog, exact_name, in_order
from config.file.entry import Entry
from config.file.session import Session, difference
from config.file.values import Many
from config.file.workflow_keys.group import KeyGroup, tell

Link = Asset.upstream.through


class UpstreamKeys(Entry):
    upstream: Many[AssetName] = []
    """What it reads from or waits for. These need no entry of their own."""


class UpstreamGroup(KeyGroup[UpstreamKeys]):
    """Tools report lineage too, so the key left out always stays as it is."""

    keys = UpstreamKeys

    def apply(self, entries: Mapping[Asset, UpstreamKeys], session: Session) -> None:
        given = {asset: entry.upstream for asset, entry in entries.items() if entry.given("upstream")}
        names = [(name, asset.environment) for asset, upstream in given.items() for name in upstream]
        catalog = Catalog({name.name for name, _ in names})
        # Those with a source first, since a bare name covers them too.
        for name, environment in sorted(names, key=lambda pair: not pair[0].source):
            if not catalog.matching(name, environment):
                catalog.add(name, environment)
        if newcomers := [Newcomer(a.pk) for a in catalog.save(session) if a.type in WORKFLOW_TYPES]:
            workflows_seen.send(Asset, newcomers=newcomers)

        stored = _upstream_of(given)
        changed = {}
        for asset, upstream in given.items():
            wanted = {one for name in upstream for one in catalog.matching(name, asset.environment)} - {asset}
            if wanted != stored[asset.pk]:
                changed[asset.pk] = wanted
                tell(session, asset, [difference("upstream", in_order(stored[asset.pk]), in_order(wanted))])
        Link.objects.filter(from_asset__among=changed).delete()
        link_assets((pk, found.pk) for pk, wanted in changed.items() for found in wanted)

    def export(self, workflows: Collection[Asset]) -> dict[int, dict[str, Any]]:
        stored, namesakes = _upstream_of(workflows), defaultdict(set)
        names = {asset.name for found in stored.values() for asset in found if asset.any_source}
        for workflow in Asset.objects.workflows().filter(name__among=names):
            namesakes[workflow.name, workflow.environment].add(workflow)
        return {pk: {"upstream": list(_names(found, namesakes))} for pk, found in stored.items()}


def _upstream_of(assets: Collection[Asset]) -> defaultdict[int, set[Asset]]:
    links = Link.objects.filter(from_asset__among=[asset.pk for asset in assets])
    pairs = list(links.values_list("from_asset", "to_asset"))
    found = {asset.pk: asset for asset in Asset.objects.filter(id__among={pk for _, pk in pairs})}
    upstream = defaultdict(set)
    for pk, upstream_id in pairs:
        upstream[pk].add(found[upstream_id])
    return upstream


def _names(
    upstream: set[Asset], namesakes: Mapping[tuple[str, str], set[Asset]]
) -> Iterator[str | dict[str, Any]]:
    for name, group in groupby(in_order(upstream), key=lambda asset: asset.name):
        assets = list(group)
        workflows = {asset for asset in assets if asset.type in WORKFLOW_TYPES}
        by_name = any(a.any_source for a in workflows) and (
            workflows == namesakes[name, assets[0].environment] or not all(a.source for a in workflows)
        )
        if by_name:
            yield name
        yield from (exact_name(asset) for asset in assets if not (by_name and asset in workflows))
