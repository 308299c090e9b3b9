"""The file's JSON Schema, for editors. It follows from the sections' entries."""

from typing import Any

import orjson
from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import GenerateJsonSchema

from config.file.applying import ANCHORS_PREFIX
from config.file.sections import SECTIONS

_VARIABLE = {"type": "string", "pattern": r"\$\{"}


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> dict[str, Any]:
        mapping = super().model_schema(schema)
        mapping.pop("title", None)
        if getattr(schema["cls"], "shorthand", ""):
            mapping["type"] = ["object", "string"]
        return mapping


def json_schema() -> str:
    sections: dict[str, Any] = {}
    for section in SECTIONS:
        entry: Any = section.entry
        sections[section.key] = (entry if section.single else list[entry], Field(description=section.__doc__))
    file: type[BaseModel] = create_model("File", **sections)
    schema = file.model_json_schema(schema_generator=_Generator)
    del schema["required"]
    heading = {"$schema": _Generator.schema_dialect, "title": "Tocsin configuration file"}
    closed = {"patternProperties": {f"^{ANCHORS_PREFIX}": True}, "additionalProperties": False}
    return (
        orjson.dumps(heading | _with_variables(schema) | closed, option=orjson.OPT_INDENT_2).decode() + "\n"
    )


def _with_variables(schema: Any) -> Any:
    """Let `${NAME}` stand for a number, a switch or a choice too."""
    if isinstance(schema, list):
        return [_with_variables(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if schema.get("type") in ("boolean", "integer", "number") or "enum" in schema:
        notes = {key: schema[key] for key in ("title", "description", "default") if key in schema}
        return notes | {"anyOf": [{key: schema[key] for key in schema if key not in notes}, _VARIABLE]}
    return {key: _with_variables(part) for key, part in schema.items()}
