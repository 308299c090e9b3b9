"""The installation's configuration as a file that `apply` reads."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime, time
from io import StringIO
from itertools import chain
from typing import Any

from ruamel.yaml import YAML, events

from config.file.sections import SECTIONS
from config.file.values import clock_text, moment_text
from config.file.variables import escape

_UNTAGGED = (True, True, True)
# What every YAML reader takes for text, those of version 1.1 included.
_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z_][\w@./ -]*(?<! )", re.IGNORECASE)


def export(without: Collection[str] = ()) -> str:
    parts = []
    for section in (section for section in SECTIONS if section.key not in without):
        if entries := [entry for entry in section.export() if entry]:
            parts.append(_as_yaml({section.key: entries[0] if section.single else entries}))
    return "\n".join(parts)


def _as_yaml(data: dict[str, Any]) -> str:
    yaml = YAML(pure=True)
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 1_000_000  # never fold a value
    text = StringIO()
    # Events, because building nodes and working out their tags would take as long as writing them.
    opening = [events.StreamStartEvent(), events.DocumentStartEvent()]
    yaml.emit(chain(opening, _events(data), [events.DocumentEndEvent(), events.StreamEndEvent()]), text)
    return text.getvalue()


def _events(value: Any) -> Iterator[events.Event]:
    if isinstance(value, dict):
        yield events.MappingStartEvent(None, None, True, flow_style=False)
        for key, item in value.items():
            yield _scalar(key)
            yield from _events(item)
        yield events.MappingEndEvent()
    elif isinstance(value, list):
        on_one_line = not any(isinstance(item, dict) for item in value)
        yield events.SequenceStartEvent(None, None, True, flow_style=on_one_line)
        for item in value:
            yield from _events(item)
        yield events.SequenceEndEvent()
    else:
        yield _scalar(value)


def _scalar(value: Any) -> events.ScalarEvent:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int | float):
        return events.ScalarEvent(None, None, _UNTAGGED, str(value).lower())
    if isinstance(value, datetime):
        value = moment_text(value)
    text = escape(clock_text(value) if isinstance(value, time) else value)
    return events.ScalarEvent(None, None, _UNTAGGED, text, style=None if _PLAIN.fullmatch(text) else '"')
