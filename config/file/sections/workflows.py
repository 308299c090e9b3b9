from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any, Self

from django.db.models import Exists, OuterRef, QuerySet
from pydantic import ConfigDict, Field, model_validator

from alerts.common.lengths import MAX_NAME
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset, AssetType
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert
from config.file.asset_edits import named_as_upstream
from config.file.asset_names import AssetName, EnvironmentKey, in_order
from config.file.catalog import ORIGIN
from config.file.draft import Draft
from config.file.entry import combined
from config.file.pattern_entries import apply_patterns, with_patterns
from config.file.patterns import Keys, Pattern, Patterns, departures, stored_patterns
from config.file.section import Section
from config.file.session import differences
from config.file.values import OneOf, ReportedName
from config.file.workflow_keys import KEY_GROUPS, exported_keys
from config.file.workflow_keys.group import KeyGroup


class WorkflowName(EnvironmentKey, AssetName):
    model_config = ConfigDict(json_schema_extra={"not": {"type": "object", "required": ["name", "match"]}})

    name: Annotated[ReportedName, Field(max_length=MAX_NAME)] = ""
    match: Annotated[ReportedName, Field(max_length=MAX_NAME)] = ""
    """In place of a name: a pattern such as fin_*. It also applies to workflows that are first seen later."""
    literal: bool = False
    """The * or ? in its name is no pattern. Needed only before its first report."""
    type: Annotated[str, OneOf("type", lambda: [(t.value, t.label) for t in WORKFLOW_TYPES])] | None = None
    """What to create it as. A tool's report has the last word."""

    @model_validator(mode="after")
    def _names_or_matches(self) -> Self:
        if bool(self.name) == bool(self.match):
            raise ValueError("Give either a name, or a pattern under match")
        if self.match and self.literal:
            raise ValueError("literal goes with a name")
        return self


if TYPE_CHECKING:
    WorkflowEntry = WorkflowName
else:
    WorkflowEntry = combined("WorkflowEntry", WorkflowName, *(group.keys for group in KEY_GROUPS))


class SourcedAssets(Section[WorkflowEntry]):
    """A section of assets that have a source, and channels of their own."""

    of_assets = True
    groups: list[KeyGroup]
    types: Collection[str]

    def assets(self) -> QuerySet[Asset]:
        return Asset.objects.filter(type__in=self.types)

    def configured(self, entries: Sequence[WorkflowEntry], draft: Draft) -> Mapping[Asset, WorkflowEntry]:
        return _match(entries, draft)

    def left_bare(self, unlisted: list[Asset], entries: Sequence[WorkflowEntry]) -> list[Asset]:
        """Those that the file gives nothing."""
        return unlisted

    def own_keys(self, assets: Collection[Asset]) -> dict[int, Keys]:
        return exported_keys(assets, self.groups)

    def identity(self, entry: WorkflowEntry) -> Hashable:
        return (
            entry.name,
            entry.environment,
            entry.source,
            entry.source and (entry.type or AssetType.PIPELINE.value),
        )

    def draft(self, entries: Sequence[WorkflowEntry], draft: Draft) -> None:
        matched = self.configured(entries, draft)
        for group in self.groups:
            group.apply(matched, draft)

    def draft_pruning(self, entries: Sequence[WorkflowEntry], draft: Draft) -> None:
        catalog, listed = draft.catalog, _match([entry for entry in entries if entry.name], draft)
        unlisted = in_order(asset for asset in catalog.of_types(self.types) if asset not in listed)
        # Only what no tool has ever reported can go. What a workflow that stays names as upstream stays too.
        unreported = Asset.objects.filter(
            ~Exists(Run.objects.filter(asset=OuterRef("pk"))),
            ~Exists(Alert.objects.filter(asset=OuterRef("pk"))),
            id__among=[asset.pk for asset in unlisted],
            source="",
        )
        ids = set(unreported.values_list("id", flat=True))
        doomed = {asset.pk: asset for asset in unlisted if asset.pk in ids}
        upstream = defaultdict(list)
        for pk, one in Asset.upstream.through.objects.filter(to_asset__among=ids).values_list(
            "from_asset", "to_asset"
        ):
            upstream[pk].append(one)
        upstream |= catalog.upstream
        gone = {*doomed, *catalog.deleted}
        staying = [pk for pk in upstream if pk not in gone]
        while staying:
            staying += [one for one in upstream[staying.pop()] if doomed.pop(one, None)]
        catalog.deleted.update(doomed)
        bare = self.left_bare(unlisted, entries)
        for group in self.groups:
            group.prune(bare, draft)
        for asset in doomed.values():
            draft.tell_deleted(asset, self.noun)

    def export(self) -> Iterator[dict[str, Any]]:
        workflows = in_order(self.assets())
        keys = self.own_keys(workflows)
        named = list(named_as_upstream()) if any(map(_is_for_any_source, workflows)) else []
        by_name = {name for name in named if isinstance(name, str)}
        by_source = {(name["name"], name.get("source")) for name in named if isinstance(name, dict)}

        for (name, _), group_of_namesakes in groupby(workflows, key=lambda a: (a.name, a.environment)):
            namesakes = list(group_of_namesakes)
            pinned = [asset for asset in namesakes if (name, asset.source) in by_source]
            general = next(filter(_is_for_any_source, namesakes), None)
            if general is None:
                yield from (_entry(a, keys[a.pk], namesakes) for a in namesakes if keys[a.pk])
            elif pinned or any(keys[a.pk] for a in namesakes) or not (general.source or name in by_name):
                yield _entry(general, keys[general.pk], [])
                own = [a for a in namesakes if a.source and (a in pinned or keys[a.pk] != keys[general.pk])]
                yield from (_entry(asset, keys[asset.pk], namesakes) for asset in own)


class Workflows(SourcedAssets):
    """Who hears of each workflow, and what is known about it. A workflow needs no entry to be recorded."""

    key = "workflows"
    noun = "workflow"
    entry = WorkflowEntry
    groups = KEY_GROUPS
    types = WORKFLOW_TYPES

    def identity(self, entry: WorkflowEntry) -> Hashable:
        if entry.match:
            return entry.match, entry.environment, entry.source, entry.type, "match"
        return super().identity(entry)

    def configured(self, entries: Sequence[WorkflowEntry], draft: Draft) -> Mapping[Asset, WorkflowEntry]:
        matching = [entry for entry in entries if entry.match]
        patterns = apply_patterns(matching, draft)
        named = _match(self._meant_as_names([entry for entry in entries if entry.name], draft), draft)
        every = draft.catalog.of_types(self.types) if matching and patterns else []
        return with_patterns(named, in_order(a for a in every if a not in named), patterns, matching, draft)

    def _meant_as_names(self, entries: list[WorkflowEntry], draft: Draft) -> list[WorkflowEntry]:
        doubtful = [entry for entry in entries if _has_wildcard(entry.name) and not entry.literal]
        listed = self.assets().filter(name__among={entry.name for entry in doubtful}).exclude(source="")
        reported = set(listed.values_list("name", flat=True)) if doubtful else set()
        refused = {id(entry): entry for entry in doubtful if entry.name not in reported}
        for entry in refused.values():
            draft.refuse(
                entry,
                ("name",),
                f'name: No workflow has been reported as "{entry.name}". For a pattern, use match in place '
                "of name. If that is its real name, add literal: true.",
            )
        return [entry for entry in entries if id(entry) not in refused]

    def left_bare(self, unlisted: list[Asset], entries: Sequence[WorkflowEntry]) -> list[Asset]:
        patterns = Patterns(Pattern.of(entry, {}) for entry in entries if entry.match)
        return [asset for asset in unlisted if not patterns.fitting(asset)]

    def own_keys(self, assets: Collection[Asset]) -> dict[int, Keys]:
        keys, patterns = super().own_keys(assets), stored_patterns()
        return {asset.pk: departures(keys[asset.pk], patterns.keys_for(asset)) for asset in assets}

    def export(self) -> Iterator[dict[str, Any]]:
        for match, source, kind, environment, keys in stored_patterns().all:
            yield (
                WorkflowName.written(match=match, source=source, type=kind or None, environment=environment)
                | keys
            )
        for entry in super().export():
            yield {"name": entry["name"], "literal": True, **entry} if _has_wildcard(entry["name"]) else entry


def _has_wildcard(name: str) -> bool:
    """Brackets are common in real names, so they alone raise no doubt."""
    return "*" in name or "?" in name


def _is_for_any_source(asset: Asset) -> bool:
    """Whether it was set up by its name alone."""
    return asset.any_source or not asset.source


def _entry(asset: Asset, keys: dict[str, Any], namesakes: list[Asset]) -> dict[str, Any]:
    """Without namesakes to tell it from, the entry is for its name from any source."""
    kind = None if asset.type in (AssetType.PIPELINE, AssetType.SERVICE) else asset.type
    source = asset.source if namesakes else ""
    return (
        WorkflowName.written(name=asset.name, source=source, type=kind, environment=asset.environment) | keys
    )


def _match(entries: Sequence[WorkflowEntry], draft: Draft) -> dict[Asset, WorkflowEntry]:
    """The entry for each workflow, which is created if need be. The most exact entry wins."""
    catalog = draft.catalog
    catalog.load(entry.name for entry in entries)
    for_any_source = {(entry.name, entry.environment) for entry in entries if not entry.source}
    matched: dict[Asset, WorkflowEntry] = {}
    for entry in sorted(entries, key=lambda entry: (not entry.source, not entry.type)):
        found = [asset for asset in catalog.matching(entry, entry.environment) if asset not in matched]
        if not found and (entry.name, entry.environment) not in for_any_source:
            # The entry has gained a source since it was first applied.
            namesakes = catalog.namesakes(entry, entry.environment)
            found = [a for a in namesakes if not a.source and a not in matched][:1]
        for asset in found or [catalog.add(entry, entry.environment)]:
            matched[asset] = entry

    for asset, entry in matched.items():
        before = _origin(asset)
        if not asset.source:
            asset.source, asset.type = entry.source, entry.type or AssetType.PIPELINE.value
        asset.any_source = not entry.source
        if (after := _origin(asset)) != before:
            catalog.change(asset, ORIGIN)
            draft.tell(asset, differences(before, after))
    return matched


def _origin(asset: Asset) -> dict[str, Any]:
    return {"source": asset.source, "type": asset.type, "any source": asset.any_source}
