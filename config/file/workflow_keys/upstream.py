from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from alerts.facts.catalog.describe import link_assets
from alerts.facts.catalog.identity import Newcomer, workflows_seen
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset, lineage_changed
from config.file.asset_names import AssetName, exact_name, in_order
from config.file.catalog import ORIGIN
from config.file.draft import Draft
from config.file.entry import Entry
from config.file.session import difference
from config.file.values import Many
from config.file.workflow_keys.group import KeyGroup

Link = Asset.upstream.through
_NAMING = ("name", "environment", *ORIGIN)


class UpstreamKeys(Entry):
    upstream: Many[AssetName] = []
    """What it reads from or waits for. These need no entry of their own."""


class UpstreamGroup(KeyGroup[UpstreamKeys]):
    """Tools report lineage too, so the key left out always stays as it is."""

    keys = UpstreamKeys

    def apply(self, entries: Mapping[Asset, UpstreamKeys], draft: Draft) -> None:
        wanted, changed = _wanted(entries, draft), {}
        stored = _upstream_of(wanted, draft.catalog.by_id)
        for asset, upstream in wanted.items():
            if upstream != stored[asset.pk]:
                changed[asset.pk] = [one.pk for one in upstream]
                draft.tell(asset, [difference("upstream", in_order(stored[asset.pk]), in_order(upstream))])
        draft.catalog.upstream |= changed
        draft.later_by_asset(partial(_store, id_of=draft.id_of), changed)

    def tried(self, entries: Mapping[Asset, UpstreamKeys], draft: Draft) -> dict[int, dict[str, Any]]:
        wanted, namesakes = _wanted(entries, draft), defaultdict(set)
        for asset in (asset for found in wanted.values() for asset in found):
            found = draft.catalog.namesakes(AssetName(name=asset.name), asset.environment)
            namesakes[asset.name, asset.environment].update(found)
        return {asset.pk: {"upstream": list(_names(found, namesakes))} for asset, found in wanted.items()}

    def export(self, workflows: Collection[Asset]) -> dict[int, dict[str, Any]]:
        stored, namesakes = _upstream_of(workflows, _named), defaultdict(set)
        names = {asset.name for found in stored.values() for asset in found if asset.any_source}
        for workflow in Asset.objects.workflows().filter(name__among=names).only(*_NAMING):
            namesakes[workflow.name, workflow.environment].add(workflow)
        return {pk: {"upstream": list(_names(found, namesakes))} for pk, found in stored.items()}


def _wanted(entries: Mapping[Asset, UpstreamKeys], draft: Draft) -> dict[Asset, set[Asset]]:
    """Adds those that are not known."""
    given = {
        asset: entry.upstream for asset, entry in entries.items() if "upstream" in entry.model_fields_set
    }
    names = [(name, asset.environment) for asset, upstream in given.items() for name in upstream]
    catalog = draft.catalog
    catalog.load(name.name for name, _ in names)
    # Those with a source first, since a bare name covers them too.
    names.sort(key=lambda pair: not pair[0].source)
    added = [catalog.add(*name) for name in names if not catalog.matching(*name)]
    draft.later_by_asset(_welcome, {asset.pk: None for asset in added if asset.type in WORKFLOW_TYPES})
    return {
        asset: {
            one for name in upstream for one in catalog.matching(name, asset.environment) if one is not asset
        }
        for asset, upstream in given.items()
    }


def _welcome(ids: Collection[int]) -> None:
    workflows_seen.send(Asset, newcomers=list(map(Newcomer, ids)))


def _store(upstream: Mapping[int, Sequence[int]], id_of: Callable[[int], int]) -> None:
    if Link.objects.filter(from_asset__among=upstream).delete()[0]:
        lineage_changed.send(Asset)
    link_assets((pk, id_of(one)) for pk, wanted in upstream.items() for one in wanted)


def _named(ids: Collection[int]) -> dict[int, Asset]:
    return {asset.pk: asset for asset in Asset.objects.filter(id__among=ids).only(*_NAMING)}


def _upstream_of(
    assets: Collection[Asset], by_id: Callable[[Collection[int]], Mapping[int, Asset]]
) -> defaultdict[int, set[Asset]]:
    links = Link.objects.filter(from_asset__among=[asset.pk for asset in assets])
    pairs = list(links.values_list("from_asset", "to_asset"))
    found, upstream = by_id({pk for _, pk in pairs}), defaultdict(set)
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
