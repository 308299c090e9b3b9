"""The dataset facets that we read."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from alerts.common.budget import COUNTED
from alerts.common.fields import LongName
from alerts.facts.events.reports import Count
from alerts.intake.openlineage.parts import Described, Entries, Maybe, NamedPart, Part, Text


class SchemaField(NamedPart):
    type: Maybe[LongName] = None
    fields: Annotated[list["SchemaField"], Field(fail_fast=True), COUNTED] = []


class SchemaFacet(Part):
    fields: Annotated[list[SchemaField], Field(fail_fast=True), COUNTED]


class Symlink(NamedPart):
    type: Maybe[Text] = None


class Symlinks(Part):
    identifiers: Entries[Symlink]


class Assertion(Part):
    assertion: Text
    success: bool
    name: Maybe[Text] = None
    column: Maybe[Text] = None
    severity: Maybe[Text] = None
    expected: Maybe[Text] = None
    actual: Maybe[Text] = None


class Assertions(Part):
    assertions: Entries[Assertion]


class ColumnMetrics(Part):
    null_count: Maybe[Count] = None
    distinct_count: Maybe[Count] = None


class QualityMetrics(Part):
    row_count: Maybe[Count] = None
    bytes: Maybe[Count] = None
    column_metrics: Maybe[Annotated[dict[Text, ColumnMetrics], Field(fail_fast=True), COUNTED]] = None


class OutputStatistics(Part):
    row_count: Maybe[Count] = None
    size: Maybe[Count] = None


class DatasetFacets(Described):
    columns: Maybe[SchemaFacet] = Field(None, alias="schema")
    symlinks: Maybe[Symlinks] = None
    data_quality_assertions: Maybe[Assertions] = None
    data_quality_metrics: Maybe[QualityMetrics] = None
    output_statistics: Maybe[OutputStatistics] = None


class Dataset(NamedPart):
    namespace: Maybe[Text] = None
    facets: DatasetFacets

    @model_validator(mode="before")
    @classmethod
    def _facets_together(cls, given: Any) -> Any:
        """Producers put the same facet in either place, or in both."""
        if not isinstance(given, dict):
            return given
        places = (given.get(place) for place in ("facets", "inputFacets", "outputFacets"))
        facets = {name: facet for place in places if isinstance(place, dict) for name, facet in place.items()}
        return {**given, "facets": facets}
