"""pybars3's grammar for the inside of one tag. Its compiler, which writes Python source, is never run.

The rules for single words are replaced. The originals read `trueCount` as `true` followed by
rubbish, know no decimals or one-letter options, and return strings as Python source.
"""

import re
from typing import Any

from pybars import Compiler
from pymeta.runtime import ParseError

from . import limits
from .errors import TemplateError
from .scanner import BRACKETED, QUOTED
from .tree import Call, Constant, Expression, Path

_NAME = r"""[^\s!"#%-,./;->@\[-^`{-~]++"""
_SEGMENT = re.compile(rf"{BRACKETED}|\.\.|{_NAME}")
_WORD_END = r"(?=[\s)}])"
_PATH = re.compile(rf"@?(?:{_SEGMENT.pattern}|\.)(?:[./](?:{_SEGMENT.pattern}))*+{_WORD_END}")
_LITERAL = re.compile(rf"{QUOTED}|(?:-?[0-9]+(?:\.[0-9]+)?|true|false|null|undefined){_WORD_END}")
_OPTION_NAME = re.compile(_NAME)
_KEYWORDS = {"true": True, "false": False, "null": None, "undefined": None}
_SPACING = re.compile(rf"({QUOTED}|{BRACKETED})|\s*+(=)\s*+|(?<=[^\s(=])(\()|\s+")

Match = tuple[Any, list[int | None]]  # a rule's value, and how far it read


class _Grammar(Compiler._handlebars):
    """All state is in the instance, so threads share nothing."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.text = text
        self.depth = 0

    def take(self, pattern: re.Pattern[str]) -> str:
        stream = self.input  # type: ignore[has-type]
        found = pattern.match(self.text, stream.position)
        if not found:
            raise ParseError(stream.position, None)
        for _ in found[0]:
            stream = stream.tail()
        self.input = stream
        return found[0]

    def rule_path(self) -> Match:
        return _path(self.take(_PATH)), self.input.nullError()

    def rule_literal(self) -> Match:
        return _constant(self.take(_LITERAL)), self.input.nullError()

    def rule_safesymbol(self) -> Match:
        return self.take(_OPTION_NAME), self.input.nullError()

    def rule_subexpression(self) -> Match:
        if self.depth == limits.SUBEXPRESSION_DEPTH and self.text[self.input.position] == "(":
            raise TemplateError(f"Parentheses may be nested at most {limits.SUBEXPRESSION_DEPTH} deep.")
        self.depth += 1
        try:
            (_, path, arguments), read = super().rule_subexpression()
        finally:
            self.depth -= 1
        return _call(path, arguments), read

    def considerError(self, error: object) -> None:  # noqa: N802
        """The original compares positions that can be None. We do not use its result."""


def parse_call(inside: str) -> Call | None:
    """What a tag holds, or None if it is malformed."""
    try:
        (path, arguments), _ = _Grammar(_SPACING.sub(_respace, inside) + "}}").apply("expression_inner")
    except ParseError:
        return None
    return _call(path, arguments)


def _respace(found: re.Match[str]) -> str:
    """The grammar wants a space before each argument and none around `=`. Handlebars is less strict."""
    return found[1] or found[2] or (" (" if found[3] else " ")


def _call(path: Path, items: list[Any]) -> Call:
    arguments: list[Expression] = []
    options: list[tuple[str, Expression]] = []
    for item in items:
        if isinstance(item, tuple):
            _, name, value = item
            options.append((name, value))
        elif options:
            raise TemplateError(f"In a call of {path.text}, key=value options must come last.")
        else:
            arguments.append(item)
    return Call(path, tuple(arguments), tuple(options))


def _constant(text: str) -> Constant:
    if text in _KEYWORDS:
        return Constant(_KEYWORDS[text])
    if (quote := text[0]) in "\"'":
        return Constant(text[1:-1].replace("\\" + quote, quote))
    return Constant(float(text) if "." in text else int(text))


def _path(text: str) -> Path:
    names: list[str] = []
    ups, is_anchored = 0, text.startswith(".")
    for segment in _SEGMENT.findall(text):
        if segment not in ("..", "this"):
            names.append(segment[1:-1].replace("\\]", "]") if segment.startswith("[") else segment)
        elif names:
            raise TemplateError(f"In {text}, {segment} may only come first.")
        else:
            ups, is_anchored = ups + (segment == ".."), True
    return Path(text, tuple(names), ups, is_anchored, is_variable=text.startswith("@"))
