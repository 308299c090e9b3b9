"""Reading the author's markup as a balanced series of tags and text.

`html.parser` will not do: it takes quadratic time on malformed input, and swallows `<table>` in a
sentence and `<ana@example.com>`.
"""

import html
import re
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

from .. import limits
from ..errors import TemplateError
from .vocabulary import BLOCKS, HIDDEN, KNOWN, LISTS, VOID

# No part of a tag may contain "<", so a failed match never reads past the next candidate.
_TAG = r"""<(/?)([a-z][a-z0-9]*+)(?=[\s/>])((?:=\s*+"[^"<]*+"|=\s*+'[^'<]*+'|[^<>])*+)>"""
_MARKUP = re.compile(rf"{_TAG}|<!--.*?(?:-->|\Z)|<!doctype[^<>]*+>", re.IGNORECASE | re.DOTALL | re.ASCII)
_ATTRIBUTE = re.compile(r"""([^\s=/]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""")
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});")
_ENDED_BY_SIBLING = {"p": {"p"}, "li": {"li"}, "tr": {"tr"}, "a": {"a"}} | {
    name: set(pair) for pair in (("td", "th"), ("dt", "dd")) for name in pair
}
_CONTAINERS = LISTS | {"table", "dl"}


class Style(IntEnum):
    PLAIN = auto()  # no markup at all
    INLINE = auto()  # text with some bold or links: its own line breaks count
    FLOWING = auto()  # HTML with <br> or block tags: only those break lines


class Start(NamedTuple):
    name: str
    attributes: dict[str, str]


class End(NamedTuple):
    name: str


def detect_style(text: str) -> Style:
    """A lone `<table>` is more likely a word than markup, so only a closed or self-contained tag counts."""
    tags = {(found[1], found[2].lower()) for found in _MARKUP.finditer(text) if found[2]}
    if not any(name in KNOWN if slash else name in ("br", "hr", "img", "p", "li") for slash, name in tags):
        return Style.PLAIN
    return Style.FLOWING if any(name in BLOCKS or name == "br" for _, name in tags) else Style.INLINE


def read(text: str, style: Style) -> Iterator[str | Start | End]:
    """Every Start of an element that has content gets its End. Hidden elements are left out."""
    if style is Style.PLAIN:
        yield _decode(text)
        return
    if text.count("<") > limits.HTML_TAGS:
        raise TemplateError(f"The result has more than {limits.HTML_TAGS:,} HTML tags.")
    open_names: list[str] = []
    position, hidden = 0, ""
    for found in _MARKUP.finditer(text):
        is_end, name = bool(found[1]), (found[2] or "").lower()
        if name and name not in KNOWN:
            continue
        if not hidden:
            yield _decode(text[position : found.start()])
        position = found.end()
        if hidden or not name:
            hidden = "" if is_end and name == hidden else hidden
        elif name in HIDDEN:
            hidden = "" if is_end or found[3].endswith("/") else name
        elif name == "br" or (name in VOID and not is_end):
            yield Start(name, _attributes(found[3]))
        elif is_end:
            yield from _close(open_names, {name}, stop_at=frozenset())
        else:
            yield from _close(open_names, _ENDED_BY_SIBLING.get(name, set()), stop_at=_CONTAINERS)
            if len(open_names) < limits.HTML_DEPTH:
                open_names.append(name)
                yield Start(name, _attributes(found[3]))
    if not hidden:
        yield _decode(text[position:])
    yield from map(End, reversed(open_names))


def _close(open_names: list[str], names: set[str], stop_at: frozenset[str]) -> Iterator[End]:
    """Close the innermost element with one of the names, and whatever is open inside it."""
    for depth in reversed(range(len(open_names) if names else 0)):
        if open_names[depth] in names:
            yield from map(End, reversed(open_names[depth:]))
            del open_names[depth:]
            return
        if open_names[depth] in stop_at:
            return


def _attributes(text: str) -> dict[str, str]:
    return {name.lower(): _decode("".join(value)) for name, *value in reversed(_ATTRIBUTE.findall(text))}


def _decode(text: str) -> str:
    """Only complete entities, so that `?a=1&copy=2` in an address stays as typed."""
    return _ENTITY.sub(lambda found: html.unescape(found[0]), text)
