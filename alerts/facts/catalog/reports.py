"""What any report may say about its asset."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from alerts.common.budget import COUNTED, count_entries
from alerts.common.fields import ErrorText, Link, Name, OptionalName, Source, one_of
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
read_severity = one_of({"info": "", "warning": "warn", "critical": "error"})
AssetSeverity = Annotated[
    Literal["", "info", "warning", "critical"], BeforeValidator(lambda v: v and read_severity(v))
]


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

    not_details: ClassVar[frozenset[str]] = frozenset()  # fields that mean something else in a subclass

    owners: People | None = None
    followers: People | None = None
    assignees: People | None = None
    mentions: People | None = None
    channels: Labels | None = Field(None, description="Names of channels, for rules to use.")
    tags: Labels | None = None
    domain: Annotated[OptionalName, Field(max_length=200)] | None = None
    display_name: OptionalName | None = None
    description: ErrorText | None = None
    link: Link | None = Field(None, description="The asset's own page.")
    runbook: ErrorText | None = Field(None, description="What to do: a link or a short text.")
    file: OptionalName | None = Field(None, description="The file that defines it, such as a dbt model's.")
    severity: AssetSeverity | None = Field(None, description="Of its failed and missed runs and builds.")
    upstream: Upstream | None = None

    def given_details(self) -> frozenset[str]:
        return (DETAILS & self.model_fields_set) - self.not_details


DETAILS = frozenset(AssetDetails.model_fields)
