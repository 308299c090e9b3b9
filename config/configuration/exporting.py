"""The installation's configuration as a file that `apply` reads."""

import re
from datetime import datetime, time
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from config.configuration.sections import SECTIONS
from config.configuration.values import clock_text, moment_text
from config.configuration.variables import VariableNames, escape

_TAG = "tag:yaml.org,2002:"
# What every YAML reader takes for text, those of version 1.1 included.
_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z_][\w@./ -]*(?<! )", re.IGNORECASE)


def export() -> str:
    variables = VariableNames()
    parts = []
    for section in SECTIONS:
        if entries := [entry for entry in section.export(variables) if entry]:
            parts.append(_as_yaml({section.key: entries[0] if section.single else entries}))
    return "\n".join(parts)


def _as_yaml(data: dict[str, Any]) -> str:
    yaml = YAML(pure=True)
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 1_000_000  # never fold a value
    text = StringIO()
    yaml.serialize(_node(data), text)
    return text.getvalue()


def _node(value: Any) -> Node:
    if isinstance(value, dict):
        pairs = [(_node(key), _node(item)) for key, item in value.items()]
        return MappingNode(f"{_TAG}map", pairs, flow_style=False)
    if isinstance(value, list):
        on_one_line = not any(isinstance(item, dict) for item in value)
        return SequenceNode(f"{_TAG}seq", [_node(item) for item in value], flow_style=on_one_line)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int | float):
        return ScalarNode(f"{_TAG}{type(value).__name__}", str(value).lower())
    if isinstance(value, datetime):
        value = moment_text(value)
    text = escape(clock_text(value) if isinstance(value, time) else value)
    return ScalarNode(f"{_TAG}str", text, style=None if _PLAIN.fullmatch(text) else '"')
