"""The base of everything that a file lists, and its faults in plain words."""

from collections.abc import Collection, Iterator
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError, create_model, model_validator

from config.file.problems import Path, nearest, unknown

_WORDING = {
    "missing": "This key is required.",
    "model_type": "Expected keys and values, as in {name: value}.",
    "dict_type": "Expected keys and values, as in {name: value}.",
    "list_type": "Expected a list.",
    "string_type": "Expected one value, not a list or keys. Put text that starts with [ or { in quotes.",
    "string_too_short": "This cannot be empty.",
    "bool_parsing": "Expected true or false.",
    "bool_type": "Expected true or false.",
}


class _UnknownKey(NamedTuple):
    valid: Collection[str]


class Entry(BaseModel):
    """Its fields are the keys. The JSON Schema follows from them, with their docstrings."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    shorthand: ClassVar[str] = ""  # the key that a bare value in the entry's place stands for

    @model_validator(mode="before")
    @classmethod
    def _prepare(cls, given: Any) -> Any:
        if cls.shorthand and isinstance(given, str):
            return {cls.shorthand: given}
        if not isinstance(given, dict):
            return given
        valid = cls.__pydantic_fields__
        if given.keys() <= valid.keys() and None not in given.values():
            return given
        takes_any = cls.model_config["extra"] == "allow"
        # A key without a value is one left out. An unknown key's error learns the valid ones from its input.
        return {
            key: value if key in valid or takes_any else _UnknownKey(valid)
            for key, value in given.items()
            if value is not None or key not in valid
        }

    def given(self, *keys: str) -> dict[str, Any]:
        """Those of these keys that the file has, with their values."""
        listed = self.model_fields_set
        return {key: getattr(self, key) for key in keys if key in listed}

    @classmethod
    def written(cls, **values: Any) -> dict[str, Any]:
        """For `export`: the values that differ from their keys' defaults."""
        fields = cls.model_fields
        return {key: value for key, value in values.items() if value != fields[key].default}


def combined(name: str, /, *bases: type[Entry], **keys: Any) -> Any:
    """An entry with the keys of others, and with keys that are worked out at run time."""
    # It has no source, and pydantic's search for docstrings would go through every loaded module.
    return create_model(name, __base__=bases, __config__={"use_attribute_docstrings": False}, **keys)


def faults_of(invalid: ValidationError) -> Iterator[tuple[Path, str]]:
    errors = invalid.errors(include_url=False)
    misspelt = set()
    for error in errors:
        if isinstance(error["input"], _UnknownKey):
            *parent, key = error["loc"]
            misspelt.add((*parent, nearest(str(key), error["input"].valid)))
            yield error["loc"], unknown("key", str(key), error["input"].valid)
    for error in errors:
        if isinstance(error["input"], _UnknownKey) or (
            error["type"] == "missing" and error["loc"] in misspelt
        ):
            continue
        message = _WORDING.get(error["type"]) or error["msg"].removeprefix("Value error, ")
        key = next((step for step in reversed(error["loc"]) if isinstance(step, str)), "")
        message += "" if message.endswith((".", "?")) else "."
        yield error["loc"], f"{key}: {message}" if key else message
