"""A parsed template."""

from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Constant:
    value: str | int | float | bool | None


@dataclass(frozen=True, slots=True)
class Path:
    text: str  # as typed
    names: tuple[str, ...]
    ups: int  # how many `../` it starts with
    is_anchored: bool  # starts with `this`, `.` or `..`, so it names one scope and no other
    is_variable: bool  # starts with `@`

    @property
    def word(self) -> str:
        """The name, if this is one bare word and so may be a helper's."""
        return self.names[0] if len(self.names) == 1 and not (self.is_anchored or self.is_variable) else ""


@dataclass(frozen=True, slots=True)
class Call:
    """What a tag or a pair of parentheses holds. Without arguments it may be just a placeholder."""

    path: Path
    arguments: tuple["Expression", ...]
    options: tuple[tuple[str, "Expression"], ...]

    @property
    def has_arguments(self) -> bool:
        return bool(self.arguments or self.options)

    @property
    def operands(self) -> tuple["Expression", ...]:
        return (*self.arguments, *(value for _, value in self.options))

    @property
    def size(self) -> int:
        """How many names and arguments it has, with those in parentheses."""
        return 1 + sum(operand.size if isinstance(operand, Call) else 1 for operand in self.operands)


Expression = Constant | Path | Call


@dataclass(slots=True)
class Output:
    call: Call
    line: int


@dataclass(slots=True)
class Branch:
    call: Call
    parameters: tuple[str, ...]  # the names in `as |item index|`
    line: int
    body: list["Node"] = field(default_factory=list)


@dataclass(slots=True)
class Block:
    """An opening tag and its `{{else if}}` chain. The first branch that applies is rendered."""

    branches: list[Branch]
    otherwise: list["Node"] = field(default_factory=list)


Node = str | Output | Block


def walk(nodes: list[Node]) -> Iterator[str | Output | Branch]:
    """In the order in which they are written, through every branch."""
    for node in nodes:
        if isinstance(node, Block):
            for branch in node.branches:
                yield branch
                yield from walk(branch.body)
            yield from walk(node.otherwise)
        else:
            yield node
