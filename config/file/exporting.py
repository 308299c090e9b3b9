"""The installation's configuration as a file that `apply` reads."""

import re
import sys
from collections.abc import Collection, Iterator
from datetime import datetime, time
from itertools import chain
from typing import Any

import yaml

from config.file.sections import SECTIONS
from config.file.values import clock_text, moment_text
from config.file.variables import escape
from deliveries.db.snapshot import snapshot

_UNTAGGED = (True, True)
# What every YAML reader takes for text, those of version 1.1 included.
_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z_][\w@./ -]*(?<! )", re.IGNORECASE)


class _Indenting(yaml.BaseDumper):
    """It sets a list in from its key, as the manual's examples do."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow)


def export(without: Collection[str] = ()) -> str:
    parts = []
    with snapshot():
        for section in (section for section in SECTIONS if section.key not in without):
            if entries := [entry for entry in section.export() if entry]:
                parts.append({section.key: entries[0] if section.single else entries})
    return "\n".join(map(_as_yaml, parts))


def _as_yaml(data: dict[str, Any]) -> str:
    # Events, because building nodes and working out their tags would take longer than writing them.
    opening = [yaml.StreamStartEvent(), yaml.DocumentStartEvent()]
    events = chain(opening, _events(data), [yaml.DocumentEndEvent(), yaml.StreamEndEvent()])
    return str(yaml.emit(events, Dumper=_Indenting, allow_unicode=True, width=sys.maxsize))


def _events(value: Any) -> Iterator[yaml.Event]:
    if isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True, flow_style=False)
        for key, item in value.items():
            yield _scalar(key)
            yield from _events(item)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list):
        on_one_line = not any(isinstance(item, dict) for item in value)
        yield yaml.SequenceStartEvent(None, None, True, flow_style=on_one_line)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    else:
        yield _scalar(value)


def _scalar(value: Any) -> yaml.ScalarEvent:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int | float):
        return yaml.ScalarEvent(None, None, _UNTAGGED, str(value).lower())
    if isinstance(value, datetime):
        value = moment_text(value)
    text = escape(clock_text(value) if isinstance(value, time) else value)
    return yaml.ScalarEvent(None, None, _UNTAGGED, text, style=_quotes_for(text))


def _quotes_for(text: str) -> str | None:
    if _PLAIN.fullmatch(text):
        return None
    # Between double quotes, PyYAML would spell an emoji as its number.
    return "'" if text.isprintable() and max(text, default="") > "\uffff" else '"'
