"""Splitting a template into text and tags, and removing the white space that tags ask to have removed.

pybars3 does this with a pattern that can take exponential time and forgets line numbers.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto

from . import limits
from .errors import TemplateError

QUOTED = r""""(?:\\"|[^"])*+"|'(?:\\'|[^'])*+'"""
BRACKETED = r"\[(?:\\\]|[^\]])*+\]"

_INSIDE = rf"""(?P<inside>(?:{QUOTED}|{BRACKETED}|[^{{}}~"'\[])*+)"""
_TAG = re.compile(rf"\{{\{{~?(?:(?P<triple>\{{)|(?P<sign>[#^/&])?){_INSIDE}(?(triple)\}})~?\}}\}}(?!\}})")
_COMMENT = re.compile(r"\{\{~?!(?:(?=--).*?--~?\}\}|(?!--).*?\}\})", re.DOTALL)
_ELSE = re.compile(r"\s*else(?:\s|$)")
_UNSUPPORTED = {
    re.compile(r"\{\{~?#?>"): "Partials ({{> name}})",
    re.compile(r"\{\{~?#?\*"): "Decorators ({{* name}})",
    re.compile(r"\{\{\{\{"): "Raw blocks ({{{{name}}}})",
    re.compile(r"\{\{="): "Changed delimiters ({{=<% %>=}})",
}


class TagKind(Enum):
    OUTPUT = auto()
    OPEN = auto()
    OPEN_INVERTED = auto()
    ELSE = auto()
    CLOSE = auto()
    COMMENT = auto()


_KINDS = {"#": TagKind.OPEN, "^": TagKind.OPEN_INVERTED, "/": TagKind.CLOSE}


@dataclass(frozen=True, slots=True)
class Tag:
    kind: TagKind
    inside: str  # without braces, tildes, the sign or `else`
    text: str  # as typed
    line: int


def scan(source: str) -> tuple[list[str], list[Tag]]:
    """The tags, and the texts around them: one before each tag and one after the last."""
    texts: list[str] = []
    tags: list[Tag] = []
    text, position, line = "", 0, 1
    while (start := source.find("{{", position)) >= 0:
        before = source[position:start]
        line += before.count("\n")
        text += before.removesuffix("\\")
        if before.endswith("\\") and not before.endswith("\\\\"):
            text, position = text + "{{", start + 2
            continue
        if len(tags) == limits.TAGS:
            raise TemplateError(f"A template may have at most {limits.TAGS:,} tags.", line)
        tag = _read_tag(source, start, line)
        texts.append(text)
        tags.append(tag)
        text, position, line = "", start + len(tag.text), line + tag.text.count("\n")
    texts.append(text + source[position:])
    return _trim(texts, tags), tags


def _read_tag(source: str, start: int, line: int) -> Tag:
    if comment := _COMMENT.match(source, start):
        return Tag(TagKind.COMMENT, "", comment[0], line)
    for opening, construct in _UNSUPPORTED.items():
        if opening.match(source, start):
            raise TemplateError(f"{construct} are not supported.", line)
    found = _TAG.match(source, start)
    if not found or found["inside"].startswith("!"):
        beginning = source[start : start + 40].partition("\n")[0]
        raise TemplateError(f"The tag that starts with {beginning} has unmatched braces or quotes.", line)
    if len(found[0]) > limits.TAG_LENGTH:
        raise TemplateError(f"A tag may have at most {limits.TAG_LENGTH:,} characters.", line)
    sign, inside = found["sign"], found["inside"].strip()
    if sign == "^" and not inside:
        return Tag(TagKind.ELSE, "", found[0], line)
    if not (sign or found["triple"]) and _ELSE.match(inside):
        return Tag(TagKind.ELSE, inside.removeprefix("else").lstrip(), found[0], line)
    return Tag(_KINDS.get(sign, TagKind.OUTPUT), inside, found[0], line)


def _trim(texts: list[str], tags: list[Tag]) -> list[str]:
    """Apply each `~`, and drop the lines that hold only a block tag or a comment."""
    trimmed = list(texts)
    for index, tag in enumerate(tags):
        _, break_before, indent = texts[index].rpartition("\n")
        rest, break_after, _ = texts[index + 1].partition("\n")
        stands_alone = (
            tag.kind is not TagKind.OUTPUT
            and (break_before or index == 0)
            and (break_after or index == len(tags) - 1)
            and not (indent + rest).strip()
        )
        if tag.text.startswith("{{~"):
            trimmed[index] = trimmed[index].rstrip()
        elif stands_alone:
            trimmed[index] = trimmed[index].rstrip(" \t")
        if tag.text.endswith("~}}"):
            trimmed[index + 1] = trimmed[index + 1].lstrip()
        elif stands_alone:
            trimmed[index + 1] = trimmed[index + 1].lstrip(" \t").removeprefix("\n")
    return trimmed
