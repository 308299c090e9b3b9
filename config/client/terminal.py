"""Text on its way from and to a terminal. Reported text stays text: it can move no cursor."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence

_GAP = "  "
_NARROWEST = 24


def prepare_streams() -> None:
    """Files and pipes get UTF-8, as `apply` reads it. So does a terminal whose locale was never set."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_chosen = stream.isatty() and stream.encoding != "ascii"
            stream.reconfigure(encoding=stream.encoding if is_chosen else "utf-8", errors="backslashreplace")


def typed(argument: str) -> str:
    """In an ASCII locale Python leaves an argument's other bytes undecoded."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def plain(text: str) -> str:
    """One line, without escape sequences or marks that turn the writing's direction."""
    if text.isprintable():
        return text
    from channels.text import one_line  # slow to load

    return "".join(filter(str.isprintable, one_line(text)))


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """On a terminal the last column is cut to fit."""
    cells = [[plain(str(value)) or "-" for value in row] for row in (header, *rows)]
    widths = [max(_width(row[column]) for row in cells) for column in range(len(header) - 1)]
    columns = os.get_terminal_size(sys.stdout.fileno()).columns if sys.stdout.isatty() else 0
    room = max(columns - sum(widths) - len(_GAP) * len(widths), _NARROWEST)
    return "\n".join(
        "".join(
            row[column] + " " * (width - _width(row[column])) + _GAP for column, width in enumerate(widths)
        )
        + (_fitted(row[-1], room) if columns else row[-1])
        for row in cells
    )


def _fitted(text: str, room: int) -> str:
    if _width(text) <= room:
        return text
    text = text[:room]
    while _width(text) >= room:
        text = text[:-1]
    return text + "…"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text if not combining(letter))
