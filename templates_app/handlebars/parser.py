"""Building the tree: pairing block tags, and saying which line is wrong."""

import re
from dataclasses import dataclass

from channels.text import cut, one_line

from . import limits
from .errors import TemplateError
from .scanner import Tag, TagKind, scan
from .tree import Block, Branch, Call, Node, Output

BLOCK_HELPERS = ("if", "unless", "each", "with")
_PARAMETERS = re.compile(r"\sas\s++\|([\w\s$-]++)\|$")


def parse(source: str) -> list[Node]:
    texts, tags = scan(source)
    builder = _Builder()
    builder.add_text(texts[0])
    for tag, text in zip(tags, texts[1:], strict=True):
        try:
            builder.add_tag(tag)
        except TemplateError as error:
            raise TemplateError(error.message, tag.line) from None
        builder.add_text(text)
    if builder.open_blocks:
        unclosed = builder.open_blocks[-1]
        message = f"{_quote(unclosed.tag)} is never closed. Add {unclosed.closing_tag}."
        raise TemplateError(message, unclosed.tag.line)
    return builder.body


@dataclass(slots=True)
class _OpenBlock:
    tag: Tag
    block: Block
    outer_body: list[Node]
    has_else: bool = False

    @property
    def closing_tag(self) -> str:
        return "{{/" + self.block.branches[0].call.path.text + "}}"


class _Builder:
    def __init__(self) -> None:
        self.body: list[Node] = []
        self.words = 0
        self.open_blocks: list[_OpenBlock] = []
        self.calls: dict[str, Call | None] = {}  # the grammar is slow, and templates repeat their tags

    def add_text(self, text: str) -> None:
        if text:
            self.body.append(text)

    def add_tag(self, tag: Tag) -> None:
        match tag.kind:
            case TagKind.OUTPUT:
                self.add_output(tag)
            case TagKind.OPEN | TagKind.OPEN_INVERTED:
                self.open(tag)
            case TagKind.ELSE:
                self.add_else(tag)
            case TagKind.CLOSE:
                self.close(tag)

    def add_output(self, tag: Tag) -> None:
        call = self.read_call(tag, tag.inside)
        if call.path.word in BLOCK_HELPERS and call.arguments:
            raise TemplateError(f"{_quote(tag)} needs a # before {call.path.word}, and a closing tag.")
        self.body.append(Output(call, tag.line))

    def open(self, tag: Tag) -> None:
        if len(self.open_blocks) == limits.BLOCK_DEPTH:
            raise TemplateError(f"Blocks may be nested at most {limits.BLOCK_DEPTH} deep.")
        block = Block([self.read_branch(tag)])
        self.body.append(block)
        self.open_blocks.append(_OpenBlock(tag, block, self.body))
        self.body = block.branches[0].body if tag.kind is TagKind.OPEN else block.otherwise

    def add_else(self, tag: Tag) -> None:
        if not self.open_blocks:
            raise TemplateError(f"{_quote(tag)} is outside any block.")
        current = self.open_blocks[-1]
        is_inverted = current.tag.kind is TagKind.OPEN_INVERTED
        if current.has_else:
            raise TemplateError(f"{_quote(tag)} comes after the final else of {_quote(current.tag)}.")
        if not tag.inside:
            current.has_else = True
            self.body = current.block.branches[0].body if is_inverted else current.block.otherwise
        elif is_inverted:
            raise TemplateError(f"{_quote(tag)} cannot continue the inverted block {_quote(current.tag)}.")
        else:
            current.block.branches.append(self.read_branch(tag))
            self.body = current.block.branches[-1].body

    def close(self, tag: Tag) -> None:
        if not self.open_blocks:
            raise TemplateError(f"{_quote(tag)} closes nothing.")
        current = self.open_blocks.pop()
        if tag.inside != current.block.branches[0].call.path.text:
            raise TemplateError(
                f"{_quote(tag)} does not close {_quote(current.tag)} from line {current.tag.line}. "
                f"Expected {current.closing_tag}."
            )
        self.body = current.outer_body

    def read_branch(self, tag: Tag) -> Branch:
        named = _PARAMETERS.search(tag.inside)
        call = self.read_call(tag, tag.inside[: named.start()] if named else tag.inside)
        parameters = tuple(named[1].split()) if named else ()
        if call.path.word in BLOCK_HELPERS and len(call.arguments) != 1:
            raise TemplateError(f"{_quote(tag)} needs exactly one value. Put a helper's call in parentheses.")
        if len(parameters) > {"if": 0, "unless": 0, "with": 1}.get(call.path.word, 2):
            raise TemplateError(f"{_quote(tag)} has more names between bars than it has values to give them.")
        return Branch(call, parameters, tag.line)

    def read_call(self, tag: Tag, inside: str) -> Call:
        # Importing pybars3 builds its grammars, which takes a third of a second.
        from .grammar import parse_call

        if inside not in self.calls:
            self.calls[inside] = parse_call(inside)
        if call := self.calls[inside]:
            self.words += call.size
            if self.words > limits.WORDS:
                raise TemplateError(
                    f"A template's tags may hold at most {limits.WORDS:,} names and arguments."
                )
            return call
        raise TemplateError(
            f"Cannot read {_quote(tag)}. A tag holds a name and its arguments, such as "
            '{{entity.name}} or {{#if (eq status "Failed")}}.'
        )


def _quote(tag: Tag) -> str:
    return cut(one_line(tag.text), 80)
