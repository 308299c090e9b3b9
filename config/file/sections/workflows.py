from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

from django.db.models import Exists, OuterRef, QuerySet

from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset, AssetType
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert
from config.file.asset_edits import named_as_upstream
from config.file.asset_names import AssetName, Catalog, EnvironmentKey, in_order
from config.file.entry import combined
from config.file.section import Section
from config.file.session import Session, differences
from config.file.values import OneOf
from config.file.workflow_keys import KEY_GROUPS
from config.file.workflow_keys.group import tell
from deliveries.db.sql import update_rows


class WorkflowName(EnvironmentKey, AssetName):
    type: Annotated[str, OneOf("type", lambda: [(t.value, t.label) for t in WORKFLOW_TYPES])] | None = None
    """What to create it as. A tool's report has the last word."""


if TYPE_CHECKING:
    WorkflowEntry = WorkflowName
else:
    WorkflowEntry = combined("WorkflowEntry", WorkflowName, *(group.keys for group in KEY_GROUPS))


class Workflows(Section[WorkflowEntry]):
    """Who hears of each workflow, and what is known about it. A workflow needs no entry to be recorded."""

    key = "workflows"
    noun = "workflow"
    entry = WorkflowEntry
    groups = KEY_GROUPS

    def assets(self) -> QuerySet[Asset]:
        return Asset.objects.workflows()

    def identity(self, entry: WorkflowEntry) -> Hashable:
        return (
            entry.name,
            entry.environment,
            entry.source,
            entry.source and (entry.type or AssetType.PIPELINE.value),
        )

    def apply(self, entries: Sequence[WorkflowEntry], session: Session) -> None:
        matched = _match(entries, session)
        for group in self.groups:
            group.apply(matched, session)

    def prune(self, entries: Sequence[WorkflowEntry], session: Session) -> None:
        listed = _match(entries, session)
        unlisted = [asset for asset in in_order(self.assets()) if asset not in listed]
        for group in self.groups:
            group.prune(unlisted, session)
        # Only what no tool has ever reported can go. What a workflow that stays names as upstream stays too.
        unreported = Asset.objects.filter(
            ~Exists(Run.objects.filter(asset=OuterRef("pk"))),
            ~Exists(Alert.objects.filter(asset=OuterRef("pk"))),
            id__among=[asset.pk for asset in unlisted],
            source="",
        )
        doomed = {asset.pk: asset for asset in in_order(unreported)}
        links = list(Asset.upstream.through.objects.values_list("from_asset", "to_asset"))
        while needed := {upstream for pk, upstream in links if upstream in doomed and pk not in doomed}:
            doomed = {pk: asset for pk, asset in doomed.items() if pk not in needed}
        for asset in doomed.values():
            session.deleted(self.noun, str(asset))
        Asset.objects.filter(id__among=doomed).delete()

    def export(self) -> Iterator[dict[str, Any]]:
        workflows = in_order(self.assets())
        keys: dict[int, dict[str, Any]] = {asset.pk: {} for asset in workflows}
        for group in self.groups:
            for pk, exported in group.export(workflows).items():
                keys[pk] |= exported
        named = list(named_as_upstream()) if any(map(_is_pattern, workflows)) else []
        by_name = {name for name in named if isinstance(name, str)}
        by_source = {(name["name"], name.get("source")) for name in named if isinstance(name, dict)}

        for (name, _), group_of_namesakes in groupby(workflows, key=lambda a: (a.name, a.environment)):
            namesakes = list(group_of_namesakes)
            pinned = [asset for asset in namesakes if (name, asset.source) in by_source]
            pattern = next(filter(_is_pattern, namesakes), None)
            if pattern is None:
                yield from (_entry(a, keys[a.pk], namesakes) for a in namesakes if keys[a.pk])
            elif pinned or any(keys[a.pk] for a in namesakes) or not (pattern.source or name in by_name):
                yield _entry(pattern, keys[pattern.pk], [])
                own = [a for a in namesakes if a.source and (a in pinned or keys[a.pk] != keys[pattern.pk])]
                yield from (_entry(asset, keys[asset.pk], namesakes) for asset in own)


def _is_pattern(asset: Asset) -> bool:
    """Whether it was set up by its name alone."""
    return asset.any_source or not asset.source


def _entry(asset: Asset, keys: dict[str, Any], namesakes: list[Asset]) -> dict[str, Any]:
    """Without namesakes to tell it from, the entry is for its name from any source."""
    kind = None if asset.type in (AssetType.PIPELINE, AssetType.SERVICE) else asset.type
    source = asset.source if namesakes else ""
    return (
        WorkflowName.written(name=asset.name, source=source, type=kind, environment=asset.environment) | keys
    )


def _match(entries: Sequence[WorkflowEntry], session: Session) -> dict[Asset, WorkflowEntry]:
    """The entry for each workflow, which is created if need be. The most exact entry wins."""
    catalog = Catalog({entry.name for entry in entries})
    for_any_source = {(entry.name, entry.environment) for entry in entries if not entry.source}
    matched: dict[int, tuple[Asset, WorkflowEntry]] = {}  # by `id`, since new assets have no key yet
    for entry in sorted(entries, key=lambda entry: (not entry.source, not entry.type)):
        found = [asset for asset in catalog.matching(entry, entry.environment) if id(asset) not in matched]
        if not found and (entry.name, entry.environment) not in for_any_source:
            # The entry has gained a source since it was first applied.
            namesakes = catalog.namesakes(entry, entry.environment)
            found = [a for a in namesakes if not a.source and id(a) not in matched][:1]
        matched |= {id(asset): (asset, entry) for asset in found or [catalog.add(entry, entry.environment)]}
    catalog.save(session)

    rows = []
    for asset, entry in matched.values():
        before = _origin(asset)
        if not asset.source:
            asset.source, asset.type = entry.source, entry.type or AssetType.PIPELINE.value
        asset.any_source = not entry.source
        if details := differences(before, after := _origin(asset)):
            rows.append((asset.pk, *after.values()))
            tell(session, asset, details)
    update_rows(Asset, ["id", "source", "type", "any_source"], rows)
    return dict(matched.values())


def _origin(asset: Asset) -> dict[str, Any]:
    return {"source": asset.source, "type": asset.type, "any source": asset.any_source}
