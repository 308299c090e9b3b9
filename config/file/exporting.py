"""The installation's configuration as a file that `apply` reads."""

import json
import re
from collections.abc import Collection, Iterator
from datetime import datetime, time
from typing import Any

from config.file.sections import SECTIONS
from config.file.values import clock_text, moment_text
from config.file.variables import escape
from deliveries.db.snapshot import snapshot

# What JSON leaves unescaped, and YAML forbids or takes for a line break.
_NOT_AS_IT_IS = re.compile("[\\x7f-\\xa0\\u2028\\u2029\\ud800-\\udfff\\ufeff\\ufffe\\uffff]")
# What every YAML reader takes for text, those of version 1.1 included.
_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z_][\w@./ -]*(?<! )", re.IGNORECASE)


def export(without: Collection[str] = ()) -> str:
    parts = []
    with snapshot():
        for section in (section for section in SECTIONS if section.key not in without):
            if entries := [entry for entry in section.export() if entry]:
                parts.append(
                    "\n".join([*_lines({section.key: entries[0] if section.single else entries}), ""])
                )
    return "\n".join(parts)


def _lines(mapping: dict[str, Any], indent: str = "") -> Iterator[str]:
    """Every text is a plain word or a JSON string. A YAML library takes 20 times as long to find that out."""
    for key, value in mapping.items():
        start = f"{indent}{_inline(key)}:"
        if isinstance(value, dict) and value:
            yield start
            yield from _lines(value, f"{indent}  ")
        elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
            yield start
            for item in value:
                first, *rest = (
                    _lines(item, f"{indent}    ") if item and isinstance(item, dict) else [_inline(item)]
                )
                yield f"{indent}  - {first.lstrip()}"
                yield from rest
        else:
            yield f"{start} {_inline(value)}"


def _inline(value: Any) -> str:
    if isinstance(value, str):
        return _text(escape(value))
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_inline(key)}: {_inline(item)}' for key, item in value.items())}}}"
    if isinstance(value, datetime | time):
        return _text(moment_text(value) if isinstance(value, datetime) else clock_text(value))
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).lower()


def _text(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    return _NOT_AS_IT_IS.sub(lambda found: f"\\u{ord(found[0]):04X}", json.dumps(text, ensure_ascii=False))
