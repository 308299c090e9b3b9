"""One odd item holds up no other. What can be read of it is kept, and what is left out is noted."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, TypeVar, get_args

from pydantic import BaseModel, GetCoreSchemaHandler, ValidationError
from pydantic_core import ErrorDetails, core_schema

from alerts.common.fields import spelled_as_reported
from alerts.common.lengths import MAX_RUN_ID
from alerts.facts.catalog.identity import fitted_name
from alerts.facts.workflows.reports import RunReport
from alerts.intake.sources.jobs import name_of
from channels.text import clean, cut

_LONGEST_NAME_SHOWN = 60

M = TypeVar("M", bound=BaseModel)


@dataclass
class Tally:
    kept: int = 0
    lost: set[str] = field(default_factory=set)  # a set, since two pages may hold the same item
    left_out: list[str] = field(default_factory=list)  # what and why, of lost items and of parts


_tally: ContextVar[Tally | None] = ContextVar("tally", default=None)


@contextmanager
def tallied() -> Iterator[Tally]:
    token = _tally.set(tally := Tally())
    try:
        yield tally
    finally:
        _tally.reset(token)


class Items(list[M]):
    """The type of a list in a tool's answer. It holds the items that could be read."""

    given: Sequence[Any] = ()  # all of them as they came, by which paging has to go

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, _: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        read = partial(cls._read, *get_args(source))
        return core_schema.no_info_after_validator_function(read, core_schema.list_schema())

    @classmethod
    def _read(cls, shape: type[M], given: list[Any]) -> Self:
        items = cls(item for each in given if (item := salvaged(shape, _encodable(each))))
        items.given = given
        return items


def run_report(*, workflow: str, run_id: str, **fields: Any) -> RunReport | None:
    """Nothing if the workflow or the id is blank. One that is too long is made to fit."""
    run_id = fitted_name(spelled_as_reported(run_id), MAX_RUN_ID)
    return salvaged(RunReport, {"workflow": name_of(workflow), "run_id": run_id, **fields})


def salvaged(shape: type[M], given: Any) -> M | None:
    """The item without its invalid parts. Nothing if it cannot do without one of them."""
    tally = _tally.get() or Tally()
    rest, faults = given, list[ErrorDetails]()
    while True:
        try:
            item = shape.model_validate(rest)
        except ValidationError as invalid:
            errors = invalid.errors(include_url=False)
        else:
            tally.kept += 1
            tally.left_out += [f"The {_place(e)} of {_name(shape, given)}: {_why(e)}" for e in faults]
            return item
        if (mended := _mended(rest, errors)) == rest:
            # What is missing now may have been taken out for a fault of its own.
            cause = next((e for e in faults if e["loc"][:1] == errors[0]["loc"][:1]), errors[0])
            tally.lost.add(repr(given))
            tally.left_out.append(
                ": ".join(filter(None, [f"All of {_name(shape, given)}", _place(cause), _why(cause)]))
            )
            return None
        rest = mended
        faults += [error for error in errors if not _is_number_for_text(error)]


def _mended(given: Any, errors: Sequence[ErrorDetails]) -> Any:
    """Without the fields that the errors name. Of a list, only the invalid entries go."""
    if not isinstance(given, dict):
        return given
    rest, places = dict(given), {error["loc"][:2] for error in errors}
    for key in given.keys() & {place[0] for place in places if place}:
        if (key,) not in places and isinstance(given[key], list):
            rest[key] = [entry for index, entry in enumerate(given[key]) if (key, index) not in places]
        else:
            del rest[key]
    return rest | {e["loc"][0]: str(e["input"]) for e in errors if _is_number_for_text(e)}


def _is_number_for_text(error: ErrorDetails) -> bool:
    return error["type"] == "string_type" and type(error["input"]) is int and len(error["loc"]) == 1


def _encodable(given: Any) -> Any:
    """An id goes into links and further requests, where a lone surrogate cannot be written."""
    if not isinstance(given, dict):
        return given
    return {key: clean(v) if isinstance(v, str) and not v.isascii() else v for key, v in given.items()}


def _name(shape: type[BaseModel], given: Any) -> str:
    """By the keys that identify it, as the tool spells them."""
    values: Mapping[Any, Any] = given if isinstance(given, dict) else {}
    keys = [
        info.validation_alias if isinstance(info.validation_alias, str) else name
        for name, info in shape.model_fields.items()
        if info.is_required() or name == "run_id"
    ]
    named = [key for key in keys if isinstance(values.get(key), str | int) and values[key] != ""]
    return ", ".join(f"{key}={cut(str(values[key]), _LONGEST_NAME_SHOWN)}" for key in named) or "an item"


def _place(error: ErrorDetails) -> str:
    """What `_mended` takes out for it."""
    key, *deeper = error["loc"] or [""]
    return f"{key}.{deeper[0]}" if deeper and isinstance(deeper[0], int) else str(key)


def _why(error: ErrorDetails) -> str:
    return error["msg"].removeprefix("Value error, ")
