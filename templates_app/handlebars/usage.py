"""Which parts of the context a template reads."""

from collections.abc import Iterator

from .tree import Call, Expression, Node, Path, walk


def paths_in(nodes: list[Node]) -> Iterator[tuple[str, ...]]:
    """The names in each placeholder of every branch. `length list` counts as `list.length`."""
    return (names for node in walk(nodes) if not isinstance(node, str) for names in _paths(node.call))


def _paths(expression: Expression) -> Iterator[tuple[str, ...]]:
    if isinstance(expression, Path):
        yield expression.names[1:] if expression.is_variable else expression.names
    elif isinstance(expression, Call):
        measured = ("length",) if expression.path.word == "length" else ()
        for operand in expression.operands or (expression.path,):
            yield from ((*names, *measured) for names in _paths(operand))
