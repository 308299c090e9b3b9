"""Turning text, output tags and blocks into closures that write to a run."""

from collections.abc import Callable
from typing import Any

from .expressions import Evaluate, compile_expression, simple_name
from .run import SLOT, Loop, Rendering, Scope
from .tree import Block, Branch, Node, Output
from .values import LISTS, as_text, is_truthy

Render = Callable[[Rendering, Scope], None]
Attempt = Callable[[Rendering, Scope], bool]  # renders a branch if it applies, and says whether it did
Enter = Callable[[Rendering, Scope, Any], bool]  # the same, given the branch's value

_NO_FIELDS: dict[str, Any] = {}


def compile_body(nodes: list[Node], parameters: frozenset[str] = frozenset()) -> Render:
    # Each step is some text, the same followed by a slot (None before a block), and the next tag.
    steps: list[tuple[str, str | None, str | None, Evaluate]] = []
    text, cost = "", 1
    for node in nodes:
        if isinstance(node, str):
            text += node
            continue
        if isinstance(node, Output):
            name, evaluate = simple_name(node.call, parameters), compile_expression(node.call, parameters)
            steps.append((text, text + SLOT, name, evaluate))
            cost += node.call.size
        else:
            steps.append((text, None, None, _compile_block(node, parameters)))
            cost += sum(branch.call.size for branch in node.branches)
        text = ""
    length = sum(len(node) for node in nodes if isinstance(node, str))

    def render_text(run: Rendering, scope: Scope) -> None:
        run.steps -= cost
        run.room -= length
        run.pieces.append(text)

    def render(run: Rendering, scope: Scope) -> None:
        run.steps -= cost
        run.room -= length
        pieces = run.pieces
        fields = scope.value if type(scope.value) is dict else _NO_FIELDS
        for before, before_slot, name, evaluate in steps:
            if before_slot is None:
                pieces.append(before)
                evaluate(run, scope)
                continue
            value: Any = fields.get(name) if name else None
            if value is None:
                value = evaluate(run, scope)
            if type(value) is not str:
                run.check_limits()  # spelling out a list or an object takes time and memory
                value = as_text(value)
            if value:
                run.room -= len(value)
                run.values.append(value)
                pieces.append(before_slot)
            else:
                pieces.append(before)
        pieces.append(text)

    return render if steps else render_text


def _compile_block(block: Block, parameters: frozenset[str]) -> Render | Attempt:
    attempts = [_compile_branch(branch, parameters) for branch in block.branches]
    if len(attempts) == 1 and not block.otherwise:
        return attempts[0]
    otherwise = compile_body(block.otherwise, parameters)

    def render(run: Rendering, scope: Scope) -> None:
        for attempt in attempts:
            if attempt(run, scope):
                return
        otherwise(run, scope)

    return render


def _compile_branch(branch: Branch, parameters: frozenset[str]) -> Attempt:
    body = compile_body(branch.body, parameters.union(branch.parameters))
    call, name = branch.call, branch.call.path.word
    if name in ("if", "unless"):
        return _compile_condition(branch, body, parameters)
    if name in ("each", "with"):
        evaluate = compile_expression(call.arguments[0], parameters)
        enter = (_each if name == "each" else _with)(body, branch.parameters)
    else:
        evaluate = compile_expression(call, parameters)
        enter = _section(body, branch.parameters)
    return lambda run, scope: enter(run, scope, evaluate(run, scope))


def _compile_condition(branch: Branch, body: Render, parameters: frozenset[str]) -> Attempt:
    [subject] = branch.call.arguments
    name, evaluate = simple_name(subject, parameters), compile_expression(subject, parameters)
    option = dict(branch.call.options).get("includeZero")
    includes_zero = compile_expression(option, parameters) if option else None
    wanted = branch.call.path.word == "if"

    def attempt(run: Rendering, scope: Scope) -> bool:
        value = scope.value.get(name) if name and type(scope.value) is dict else None
        if value is None:
            value = evaluate(run, scope)
        holds = value if type(value) is bool else value != "" if type(value) is str else is_truthy(value)
        if includes_zero is not None and _is_zero(value):
            holds = is_truthy(includes_zero(run, scope))
        if holds is not wanted:
            return False
        body(run, scope)
        return True

    return attempt


def _is_zero(value: Any) -> bool:
    return type(value) in (int, float) and value == 0


def _each(body: Render, names: tuple[str, ...]) -> Enter:
    def enter(run: Rendering, scope: Scope, items: Any) -> bool:
        if not isinstance(items, (list, dict, tuple)) or not items:
            return False
        # One scope serves every item: nothing keeps it after the body has been rendered.
        loop = Loop(len(items) - 1, scope.loop)
        inner = Scope(None, scope, loop, scope.parameters)
        for loop.key, item in items.items() if isinstance(items, dict) else enumerate(items):
            if not loop.position % 16:
                run.check_limits()
            inner.value, inner.outer = item, scope.outer_of(item)
            if names:
                inner.parameters = _bind(scope, names, item, loop.key)
            body(run, inner)
            loop.position += 1
        return True

    return enter


def _with(body: Render, names: tuple[str, ...]) -> Enter:
    def enter(run: Rendering, scope: Scope, value: Any) -> bool:
        if not (is_truthy(value) or _is_zero(value)):
            return False
        body(run, Scope(value, scope.outer_of(value), scope.loop, _bind(scope, names, value)))
        return True

    return enter


def _section(body: Render, names: tuple[str, ...]) -> Enter:
    """`{{#name}}` is `if` for a boolean, `each` for a list, and `with` for anything else."""
    each = _each(body, names)

    def enter(run: Rendering, scope: Scope, value: Any) -> bool:
        if isinstance(value, LISTS):
            return each(run, scope, value)
        if value is None or value is False:
            return False
        inside = scope.value if value is True else value
        body(run, Scope(inside, scope.outer_of(inside), scope.loop, _bind(scope, names, value)))
        return True

    return enter


def _bind(scope: Scope, names: tuple[str, ...], value: Any, key: Any = None) -> dict[str, Any]:
    return scope.parameters | dict(zip(names, (value, key), strict=False))
