from abc import abstractmethod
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
from config.file.asset_names import AssetName, Catalog, EnvironmentKey, in_order
from config.file.entry import combined
from config.file.pattern_entries import apply_patterns, with_patterns
from config.file.patterns import Keys, departures, stored_patterns
from config.file.section import Section
from config.file.session import Session, differences
from config.file.values import OneOf, ReportedName
from config.file.workflow_keys import KEY_GROUPS, exported_keys
from config.file.workflow_keys.group import KeyGroup, tell
from deliveries.db.sql import update_rows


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

    groups: list[KeyGroup]

    @abstractmethod
    def assets(self) -> QuerySet[Asset]: ...

    def configured(self, entries: Sequence[WorkflowEntry], session: Session) -> Mapping[Asset, WorkflowEntry]:
        return _match(entries, session)

    def left_bare(self, unlisted: list[Asset]) -> list[Asset]:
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

    def apply(self, entries: Sequence[WorkflowEntry], session: Session) -> None:
        matched = self.configured(entries, session)
        for group in self.groups:
            group.apply(matched, session)

    def prune(self, entries: Sequence[WorkflowEntry], session: Session) -> None:
        listed = _match(entries, session)
        unlisted = [asset for asset in in_order(self.assets()) if asset not in listed]
        bare = self.left_bare(unlisted)
        for group in self.groups:
            group.prune(bare, session)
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

    def assets(self) -> QuerySet[Asset]:
        return Asset.objects.workflows()

    def identity(self, entry: WorkflowEntry) -> Hashable:
        if entry.match:
            return entry.match, entry.environment, entry.source, entry.type, "match"
        return super().identity(entry)

    def configured(self, entries: Sequence[WorkflowEntry], session: Session) -> Mapping[Asset, WorkflowEntry]:
        matching = [entry for entry in entries if entry.match]
        patterns = apply_patterns(matching, session)
        named = _match(self._meant_as_names([entry for entry in entries if entry.name], session), session)
        others = [a for a in in_order(self.assets()) if a not in named] if matching and patterns else []
        return with_patterns(named, others, patterns, matching, session)

    def _meant_as_names(self, entries: list[WorkflowEntry], session: Session) -> list[WorkflowEntry]:
        doubtful = [entry for entry in entries if _has_wildcard(entry.name) and not entry.literal]
        listed = self.assets().filter(name__among={entry.name for entry in doubtful}).exclude(source="")
        reported = set(listed.values_list("name", flat=True)) if doubtful else set()
        refused = {id(entry): entry for entry in doubtful if entry.name not in reported}
        for entry in refused.values():
            session.refuse(
                entry,
                ("name",),
                f'name: No workflow has been reported as "{entry.name}". For a pattern, use match in place '
                "of name. If that is its real name, add literal: true.",
            )
        return [entry for entry in entries if id(entry) not in refused]

    def prune(self, entries: Sequence[WorkflowEntry], session: Session) -> None:
        super().prune([entry for entry in entries if entry.name], session)

    def left_bare(self, unlisted: list[Asset]) -> list[Asset]:
        patterns = stored_patterns()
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
