"""Turning placeholders and helper calls into closures."""

from collections.abc import Callable
from typing import Any

from .helpers import HELPERS, Helper
from .run import Loop, Rendering, Scope
from .tree import Call, Constant, Expression, Path
from .values import field

Evaluate = Callable[[Rendering, Scope], Any]

LOOP_VARIABLES: dict[str, Callable[[Loop], Any]] = {
    "index": lambda loop: loop.position,
    "key": lambda loop: loop.key,
    "first": lambda loop: loop.position == 0,
    "last": lambda loop: loop.position == loop.last,
}


def compile_expression(expression: Expression, parameters: frozenset[str]) -> Evaluate:
    """`parameters` are the names that enclosing blocks declare with `as |name|`."""
    if isinstance(expression, Constant):
        value = expression.value
        return lambda run, scope: value
    if isinstance(expression, Path):
        return _compile_path(expression, parameters)
    if is_placeholder(expression, parameters):
        return _compile_path(expression.path, parameters)
    helper = HELPERS.get(expression.path.word)
    if helper is None or helper.function is None or len(expression.arguments) < helper.least:
        return _nothing
    return _compile_call(helper, helper.function, expression, parameters)


def is_placeholder(call: Call, parameters: frozenset[str]) -> bool:
    return not call.has_arguments and (call.path.word in parameters or call.path.word not in HELPERS)


def simple_name(expression: Expression, parameters: frozenset[str]) -> str | None:
    """The key, if this is a one-word placeholder. Callers try it on the current scope before evaluating."""
    if isinstance(expression, Call) and is_placeholder(expression, parameters):
        expression = expression.path
    if isinstance(expression, Path) and expression.word not in parameters:
        return expression.word or None
    return None


def _nothing(run: Rendering, scope: Scope) -> None:
    return None


def _compile_call(
    helper: Helper, function: Callable[..., Any], call: Call, parameters: frozenset[str]
) -> Evaluate:
    arguments = [compile_expression(argument, parameters) for argument in call.arguments[: helper.most]]
    if helper.takes_options:
        options = [(name, compile_expression(value, parameters)) for name, value in call.options]
        arguments.insert(0, lambda run, scope: {name: value(run, scope) for name, value in options})
    if helper.takes_run:
        arguments.insert(0, lambda run, scope: run)

    def evaluate(run: Rendering, scope: Scope) -> Any:
        run.check_limits()
        values = []
        for argument in arguments:
            values.append(argument(run, scope))
        return function(*values)

    return evaluate


def _compile_path(path: Path, parameters: frozenset[str]) -> Evaluate:
    if path.is_variable:
        return _follow(_compile_variable(path), path.names[1:])
    if path.is_anchored:
        return _follow(_compile_anchor(path.ups), path.names)
    first, rest = path.names[0], path.names[1:]
    if first in parameters:
        return _follow(lambda run, scope: scope.parameters.get(first), rest)

    def search_outwards(run: Rendering, scope: Scope | None) -> Any:
        """OpenMetadata's templates rely on this: inside `with` they still write `entity.name`."""
        while scope is not None:
            value = scope.value
            # Most templates spend their time here, so the usual case of `field` is written out.
            value = value.get(first) if type(value) is dict else field(value, first)
            if value is not None:
                for name in rest:
                    value = value.get(name) if type(value) is dict else field(value, name)
                return value
            scope = scope.outer
        return None

    return search_outwards


def _follow(start: Evaluate, names: tuple[str, ...]) -> Evaluate:
    def follow(run: Rendering, scope: Scope) -> Any:
        value = start(run, scope)
        for name in names:
            value = field(value, name)
        return value

    return follow if names else start


def _compile_anchor(ups: int) -> Evaluate:
    def anchor(run: Rendering, scope: Scope) -> Any:
        for _ in range(ups):
            if scope.outer is None:
                return None
            scope = scope.outer
        return scope.value

    return anchor


def _compile_variable(path: Path) -> Evaluate:
    name = path.names[0] if path.names else ""
    if name == "root":
        return lambda run, scope: run.root
    if name not in LOOP_VARIABLES:
        return _nothing
    read, ups = LOOP_VARIABLES[name], range(path.ups)

    def variable(run: Rendering, scope: Scope) -> Any:
        loop = scope.loop
        for _ in ups:
            loop = loop and loop.outer
        return loop and read(loop)

    return variable
