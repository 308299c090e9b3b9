"""The variables that a configuration file names."""

from __future__ import annotations

import re
from collections.abc import Iterable
from difflib import get_close_matches

REFERENCE = re.compile(r"\$\$\{|\$\{(?:(?P<name>[A-Za-z_]\w*)(?::-(?P<fallback>[^}$]*))?\})?", re.ASCII)
_COMMENT = re.compile(r"(?<!\S)#.*")


def names_in(text: str) -> set[str]:
    return {found["name"] for found in REFERENCE.finditer(text) if found["name"]}


def names_outside_comments(text: str) -> set[str]:
    """It may miss some: only a YAML parser knows which `#` starts a comment."""
    return names_in(_COMMENT.sub("", text))


def suggestion(unset: str, known: Iterable[str]) -> str:
    spelled = {name.casefold(): name for name in known}
    close = get_close_matches(unset[:200].casefold(), spelled, n=1)
    return f" Did you mean {spelled[close[0]]}?" if close else ""
