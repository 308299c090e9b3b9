"""What any report may say about its asset."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from alerts.common.budget import COUNTED, count_entries
from alerts.common.fields import ErrorText, Link, Name, OptionalName, Source
from alerts.facts.catalog.models import AssetType

MAX_LABELS = 500
MAX_UPSTREAM = 20_000


def _listed(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.count(",") >= MAX_UPSTREAM:  # before millions of parts are made
        raise ValueError(f"a text may list {MAX_UPSTREAM:,} names at most")
    return [part for part in count_entries(value.split(",")) if part.strip()]


def _people(names: list[str]) -> list[str]:
    return [name.lower() if "@" in name else name for name in names]


Labels = Annotated[list[Name], Field(max_length=MAX_LABELS, fail_fast=True), BeforeValidator(_listed)]
People = Annotated[Labels, AfterValidator(_people)]


class AssetReference(BaseModel):
    name: Name
    type: AssetType | None = Field(None, description="By default a pipeline for a workflow, else a table.")
    source: Source | None = Field(None, description="For a workflow. By default the report's own.")


Upstream = Annotated[
    list[Annotated[AssetReference, BeforeValidator(lambda v: {"name": v} if isinstance(v, str) else v)]],
    Field(max_length=MAX_UPSTREAM, fail_fast=True),
    COUNTED,
    BeforeValidator(_listed),
    Field(description="Names, or objects with `name`, `type` and `source`."),
]


class AssetDetails(BaseModel):
    """A field that is absent or null leaves the asset as it is."""

    owners: People | None = None
    followers: People | None = None
    assignees: People | None = None
    mentions: People | None = None
    tags: Labels | None = None
    domain: Annotated[OptionalName, Field(max_length=200)] | None = None
    display_name: OptionalName | None = None
    description: ErrorText | None = None
    link: Link | None = Field(None, description="The asset's own page.")
    upstream: Upstream | None = None


DETAILS = frozenset(AssetDetails.model_fields)
