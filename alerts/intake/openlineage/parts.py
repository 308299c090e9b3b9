"""How the parts of an event are read.

A client drops an event that is refused, so only its identity can be invalid. A facet that is not as
specified counts as absent.
"""

from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    OnErrorOmit,
    ValidationError,
    WrapValidator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from alerts.common.budget import COUNTED
from alerts.common.fields import ErrorText, spelled_as_reported
from alerts.common.lengths import MAX_NAME
from alerts.facts.catalog.identity import fitted_name
from channels.text import one_line

T = TypeVar("T")


def _or_absent(value: Any, validate: Any) -> Any:
    try:
        return None if isinstance(value, dict) and value.get("_deleted") else validate(value)
    except ValidationError:
        return None


def fitted(limit: int) -> BeforeValidator:
    """Spelled as in a run report, or a workflow's owners and links would go to a twin of it."""
    return BeforeValidator(
        lambda v: (
            fitted_name(spelled_as_reported(one_line(str(v))), limit) if type(v) in (str, int, float) else v
        )
    )


Maybe = Annotated[T | None, WrapValidator(_or_absent)]
Entries = Annotated[list[OnErrorOmit[T]], COUNTED]
Text = Annotated[str, Field(min_length=1), fitted(MAX_NAME)]


class Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: Any) -> Any:
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given


class NamedPart(Part):
    name: Text


class Ownership(Part):
    owners: Entries[NamedPart]


class LineageTag(Part):
    key: Text
    value: Maybe[Text] = None
    field: Maybe[Text] = None


class Tags(Part):
    tags: Entries[LineageTag]


class Documentation(Part):
    description: ErrorText


class Described(Part):
    ownership: Maybe[Ownership] = None
    tags: Maybe[Tags] = None
    documentation: Maybe[Documentation] = None
