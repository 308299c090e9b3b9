"""A warehouse's error as a message may tell it: without the values of the row that it stumbled over."""

import re

from channels.text import cut, headline

_QUOTED = r"""(?:'.*'|".*"|['"].*)"""
# In each, the first group is kept and the rest is a value. Names of columns and tables stay.
_VALUES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(\b(?:value|string|text|literal|timestamp|date|time|key|entry|parse|cast|range):? ){_QUOTED}",
        rf"(\binvalid input (?:syntax|value) for [^:\n]*: ){_QUOTED}",
        r"(\bKey \(.*?\)=)\(.*\)?",
        r"(\b(?:failing row contains|row values:|key value is|truncated value:) ).*",
        r"(\b(?:bad|invalid) \w+ value: )[^;\n]*",
    )
]


def told_error(error: str) -> str:
    """Only the line that names the error, since the other lines quote the most values."""
    return cut(without_values(headline(error)), 300)


def without_values(error: str) -> str:
    text = "\n".join(cut(line, 1_000) for line in error.split("\n"))
    for value in _VALUES:
        text = value.sub(r"\1…", text)
    return text
