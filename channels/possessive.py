"""Patterns with possessive repeats, such as `a++`, also for the client on a Python older than 3.11."""

import re
import sys

_PIECE = re.compile(
    r"(?P<open>\()|(?P<close>\))|(?P<possessive>[*+?]|\{\d*,?\d*\})\+"
    r"|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.",
    re.DOTALL,
)


def compile_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile(pattern if sys.version_info >= (3, 11) else without_possessives(pattern), flags)


def without_possessives(pattern: str) -> str:
    """A lookahead never gives back either, so each repeat is captured in one and then matched as captured.

    That adds groups: read the pattern's own by name.
    """
    groups: list[list[str]] = [[]]
    for piece in _PIECE.finditer(pattern):
        if piece["open"]:
            groups.append(["("])
        elif piece["close"]:
            whole = "".join(groups.pop()) + ")"
            groups[-1].append(whole)
        elif repeat := piece["possessive"]:
            name = f"_{piece.start()}"
            groups[-1][-1] = f"(?=(?P<{name}>{groups[-1][-1]}{repeat}))(?P={name})"
        else:
            groups[-1].append(piece[0])
    return "".join(groups[0])
