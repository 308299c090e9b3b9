"""Finding a template's mistakes, in every branch, by walking it beside a sample context."""

from dataclasses import dataclass
from datetime import UTC
from itertools import islice
from typing import Any, Literal

from templates_app.spelling import nearest

from .errors import TemplateError
from .expressions import LOOP_VARIABLES, compile_expression, is_placeholder
from .helpers import HELPERS
from .parser import BLOCK_HELPERS
from .run import Rendering, Scope
from .template import compile_template
from .tree import Block, Branch, Call, Constant, Expression, Node, Output, Path
from .values import LISTS, field

_MOST_WARNINGS = 50
_MOST_EXAMPLES = 20

# The values that a name has in the sample. Empty when the sample cannot tell, and then nothing is reported.
Examples = list[Any]


@dataclass(frozen=True, slots=True)
class TemplateProblem:
    severity: Literal["error", "warning"]
    line: int | None  # None for the template as a whole
    message: str
    suggestion: str = ""  # the nearest known name, which the message also gives


def validate(source: str, sample: Any = None) -> list[TemplateProblem]:
    """The first error, or else the warnings in order. Without a sample, placeholders are not checked."""
    try:
        template = compile_template(source)
        template.render_html(sample)
        checker = _Checker(sample)
        checker.check_body(template.nodes, [[sample]], {})
    except TemplateError as error:
        return [TemplateProblem("error", error.line, error.message)]
    return list(checker.warnings)


class _Checker:
    def __init__(self, sample: Any) -> None:
        self.run = Rendering(sample, UTC)
        self.line = 1
        self.warnings: dict[TemplateProblem, None] = {}

    def warn(self, message: str, suggestion: str = "") -> None:
        if len(self.warnings) < _MOST_WARNINGS:
            hint = f" Did you mean {suggestion}?" if suggestion else ""
            self.warnings[TemplateProblem("warning", self.line, message + hint, suggestion)] = None

    def check_body(self, nodes: list[Node], scopes: list[Examples], named: dict[str, Examples]) -> None:
        for node in nodes:
            self.run.check_limits()
            if len(self.warnings) == _MOST_WARNINGS:
                return
            if isinstance(node, Output):
                self.line = node.line
                self.examples(node.call, scopes, named)
            elif isinstance(node, Block):
                for branch in node.branches:
                    self.check_branch(branch, scopes, named)
                self.check_body(node.otherwise, scopes, named)

    def check_branch(self, branch: Branch, scopes: list[Examples], named: dict[str, Examples]) -> None:
        self.line = branch.line
        name = branch.call.path.word
        values = self.examples(
            branch.call.arguments[0] if name in BLOCK_HELPERS else branch.call, scopes, named
        )
        if name == "each" or (name != "with" and any(isinstance(value, LISTS) for value in values)):
            values = list(islice((item for value in values for item in _items(value)), _MOST_EXAMPLES))
        is_condition = name in ("if", "unless") or (values and all(type(value) is bool for value in values))
        named = named | dict(zip(branch.parameters, (values, []), strict=False))
        self.check_body(branch.body, scopes if is_condition else [values, *scopes], named)

    def examples(
        self, expression: Expression, scopes: list[Examples], named: dict[str, Examples]
    ) -> Examples:
        if isinstance(expression, Constant):
            return [expression.value]
        if isinstance(expression, Path):
            return self.resolve(expression, scopes, named)
        if is_placeholder(expression, frozenset(named)):
            return self.resolve(expression.path, scopes, named)
        self.check_call(expression)
        values = [
            Constant(next(iter(self.examples(item, scopes, named)), None)) for item in expression.operands
        ]
        count = len(expression.arguments)
        options = zip((name for name, _ in expression.options), values[count:], strict=True)
        evaluate = compile_expression(
            Call(expression.path, tuple(values[:count]), tuple(options)), frozenset()
        )
        return [evaluate(self.run, Scope(None, None, None, {}))]

    def check_call(self, call: Call) -> None:
        name = call.path.text
        helper = HELPERS.get(call.path.word)
        if name == "renderTableSample":
            self.warn(f"{name} renders as nothing, because Tocsin holds no row data.")
        elif helper is None:
            self.warn(f"Unknown helper {name}.", nearest(name, HELPERS))
        elif helper.function is None:
            self.warn(f"{name} works only as a block: {helper.signature}.")
        elif len(call.arguments) < helper.least:
            self.warn(f"{name} lacks an argument and renders as nothing. Write {helper.signature}.")
        elif helper.most is not None and len(call.arguments) > helper.most:
            self.warn(f"{name} ignores its extra arguments. Write {helper.signature}.")
        elif call.options and not helper.takes_options:
            self.warn(f"{name} ignores key=value options. Write {helper.signature}.")

    def resolve(self, path: Path, scopes: list[Examples], named: dict[str, Examples]) -> Examples:
        first = path.names[0] if path.names else ""
        if path.is_variable and first == "root":
            return self.follow(path, scopes[-1], 1)
        if path.is_variable:
            if first not in LOOP_VARIABLES:
                self.warn_of(path, 0, ["root", *LOOP_VARIABLES])
            return []
        if path.ups >= len(scopes):
            self.warn(f"{path.text} goes up further than there are each and with blocks around it.")
            return []
        if path.is_anchored:
            return self.follow(path, scopes[path.ups], 0)
        if first in named:
            return self.follow(path, named[first], 1)
        for values in scopes:
            if _is_unknown(values) or _fields(values, first):
                return self.follow(path, values, 0)
        self.warn_of(path, 0, [*named, *(key for values in scopes for key in _keys(values))])
        return []

    def follow(self, path: Path, values: Examples, start: int) -> Examples:
        for position, name in enumerate(path.names[start:], start):
            if _is_unknown(values):
                return []
            found = _fields(values, name)
            if not found:
                self.warn_of(path, position, _keys(values))
                return []
            values = found
        return values

    def warn_of(self, path: Path, position: int, known: list[str]) -> None:
        suggestion = ""
        if name := path.names and nearest(path.names[position], known):
            start = 0
            for earlier in path.names[:position]:
                start = path.text.find(earlier, start) + len(earlier)
            suggestion = path.text[:start] + path.text[start:].replace(path.names[position], name, 1)
        self.warn(f"Unknown placeholder {path.text}.", suggestion)


def _is_unknown(values: Examples) -> bool:
    return all(value is None or value in ({}, [], ()) for value in values)


def _items(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value if isinstance(value, LISTS) else ()


def _keys(values: Examples) -> list[str]:
    return [key for value in values if isinstance(value, dict) for key in value if isinstance(key, str)]


def _fields(values: Examples, name: str) -> Examples:
    """A key that holds null is known, and so is any position in a list."""
    return [
        field(value, name)
        for value in values
        if field(value, name) is not None
        or (name in value if isinstance(value, dict) else isinstance(value, LISTS) and name.isdecimal())
    ]
