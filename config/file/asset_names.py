"""From the names in a file to assets. A name without a source means that name from whichever reports it."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from alerts.common.environments import PRODUCTION, environment_named
from alerts.common.lengths import MAX_ENVIRONMENT, MAX_NAME, MAX_SOURCE
from alerts.facts.catalog.models import TYPES_WITH_SOURCE, WORKFLOW_TYPES, Asset, AssetType
from config.file.entry import Entry
from config.file.values import OneOf, ReportedLine, ReportedName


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


def noun_of(asset: Asset) -> str:
    return "workflow" if asset.type in WORKFLOW_TYPES else asset.type.replace("_", " ")


def in_order(assets: Iterable[Asset]) -> list[Asset]:
    return sorted(
        assets, key=lambda a: (a.environment != PRODUCTION, a.environment, a.name, a.source, a.type)
    )


def exact_name(asset: Asset) -> dict[str, Any]:
    source = asset.source if asset.type in TYPES_WITH_SOURCE else ""
    return AssetName.written(name=asset.name, source=source, type=asset.type)
