"""Which parts of the context a template reads."""

from collections.abc import Iterator

from .tree import Block, Call, Expression, Node, Output, Path


def paths_in(nodes: list[Node]) -> Iterator[tuple[str, ...]]:
    """The names in each placeholder of every branch. `length list` counts as `list.length`."""
    for node in nodes:
        if isinstance(node, Output):
            yield from _paths(node.call)
        elif isinstance(node, Block):
            for branch in node.branches:
                yield from _paths(branch.call)
                yield from paths_in(branch.body)
            yield from paths_in(node.otherwise)


def _paths(expression: Expression) -> Iterator[tuple[str, ...]]:
    if isinstance(expression, Path):
        yield expression.names[1:] if expression.is_variable else expression.names
    elif isinstance(expression, Call):
        measured = ("length",) if expression.path.word == "length" else ()
        for operand in expression.operands or (expression.path,):
            yield from ((*names, *measured) for names in _paths(operand))
