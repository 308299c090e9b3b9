"""From the names in a file to assets. A name without a source means that name from whichever reports it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from alerts.accounts.audit.trail import Action, AuditedRow
from alerts.common.environments import PRODUCTION, environment_named
from alerts.common.lengths import MAX_ENVIRONMENT, MAX_NAME, MAX_SOURCE
from alerts.facts.catalog.models import TYPES_WITH_SOURCE, WORKFLOW_TYPES, Asset, AssetType
from config.file.entry import Entry
from config.file.session import Session
from config.file.values import OneOf, ReportedLine, ReportedName
from deliveries.db.sql import append_rows


class AssetName(Entry):
    shorthand = "name"

    name: Annotated[ReportedName, Field(max_length=MAX_NAME)]
    source: Annotated[ReportedLine, Field(max_length=MAX_SOURCE)] = ""
    """Left out, this means the name from whichever source reports it."""
    type: Annotated[str, OneOf("type", lambda: AssetType.choices)] | None = None
    """By default, a workflow: a pipeline or an ingestion_pipeline."""

    @property
    def has_source(self) -> bool:
        """Tables and their like are known by name alone."""
        return self.type is None or self.type in TYPES_WITH_SOURCE


class EnvironmentKey(Entry):
    environment: Annotated[
        ReportedLine, Field(max_length=MAX_ENVIRONMENT), AfterValidator(environment_named)
    ] = PRODUCTION
    """An entry reaches no other environment than this, and nor do the names under its `upstream`."""


class Catalog:
    """The stored assets that have any of some names. Those it adds are stored by `save`, all at once."""

    def __init__(self, names: Collection[str]) -> None:
        self._by_name: dict[tuple[str, str], list[Asset]] = defaultdict(list)
        self._added: list[Asset] = []
        for asset in Asset.objects.filter(name__among=names).order_by("id"):
            self._by_name[asset.name, asset.environment].append(asset)

    def namesakes(self, wanted: AssetName, environment: str) -> list[Asset]:
        types = WORKFLOW_TYPES if wanted.type in (None, *WORKFLOW_TYPES) else [wanted.type]
        return [asset for asset in self._by_name[wanted.name, environment] if asset.type in types]

    def matching(self, wanted: AssetName, environment: str) -> list[Asset]:
        namesakes = self.namesakes(wanted, environment)
        if not (wanted.source and wanted.has_source):
            return namesakes
        return [a for a in namesakes if a.source == wanted.source and wanted.type in (None, a.type)]

    def add(self, wanted: AssetName, environment: str) -> Asset:
        kind = wanted.type or AssetType.PIPELINE.value
        source = wanted.source if wanted.has_source else "default"
        asset = Asset(
            name=wanted.name, source=source, type=kind, environment=environment, any_source=not source
        )
        self._by_name[asset.name, asset.environment].append(asset)
        self._added.append(asset)
        return asset

    def save(self, session: Session) -> list[Asset]:
        """Returns those that it created."""
        fields = ["name", "source", "type", "environment", "any_source"]
        ids = append_rows(Asset, fields, [[getattr(asset, name) for name in fields] for asset in self._added])
        for asset, pk in zip(self._added, ids, strict=True):
            asset.pk = pk
            session.created(noun_of(asset), str(asset))
            session.asset_changes[Action.CREATED].append(AuditedRow(pk, str(asset)))
        added, self._added = self._added, []
        return added


def noun_of(asset: Asset) -> str:
    return "workflow" if asset.type in WORKFLOW_TYPES else asset.type.replace("_", " ")


def in_order(assets: Iterable[Asset]) -> list[Asset]:
    return sorted(
        assets, key=lambda a: (a.environment != PRODUCTION, a.environment, a.name, a.source, a.type)
    )


def exact_name(asset: Asset) -> dict[str, Any]:
    source = asset.source if asset.type in TYPES_WITH_SOURCE else ""
    return AssetName.written(name=asset.name, source=source, type=asset.type)
