"""The target for chat and webhooks: plain text that reads well whatever the template was written in."""

import re
from dataclasses import dataclass

from .layout import Layout, as_format, cached, filler, safe_url
from .reader import End, Start, Style, read
from .vocabulary import BLOCKS, CELLS, LISTS, PARAGRAPHS

_SPACES = re.compile(r"[ \t\n\r\f]+")
_MARKS = {"s": ("[-", "-]"), "strike": ("[-", "-]"), "del": ("[-", "-]"), "ins": ("[+", "+]")}


def to_text(text: str, values: list[str], style: Style) -> str:
    return _lay_out(text, style).fill(values, values)


@cached
def _lay_out(text: str, style: Style) -> Layout:
    layout = Layout(text)
    writer = _Writer(layout, keeps_spaces=style is not Style.FLOWING)
    for item in read(layout.text, style):
        if isinstance(item, Start):
            writer.start(item.name, item.attributes)
        elif isinstance(item, End):
            writer.end(item.name)
        else:
            writer.add_text(item)
    layout.text = as_format("".join(writer.pieces))
    return layout


@dataclass(slots=True)
class _Link:
    address: str
    label: str = ""


class _Writer:
    """Line breaks, spaces and bullets wait for the next words, so none is left dangling."""

    def __init__(self, layout: Layout, keeps_spaces: bool) -> None:
        self.layout = layout
        self.pieces: list[str] = []
        self.verbatim = int(keeps_spaces)  # how many reasons there are to keep white space as typed
        self.breaks = 0
        self.gap = ""
        self.bullet = ""
        self.lists: list[int | None] = []  # the next number of each open list, or None for bullets
        self.links: list[_Link] = []

    def add_text(self, text: str) -> None:
        if self.verbatim:
            self.write(text)
            return
        text = _SPACES.sub(" ", text)
        if text.startswith(" "):
            self.gap = self.gap or " "
        self.write(text.strip(" "))
        if text.endswith(" "):
            self.gap = self.gap or " "

    def write(self, words: str) -> None:
        if not words:
            return
        if self.breaks or not self.pieces:
            indent = "  " * max(0, len(self.lists) - bool(self.bullet))
            self.gap = ("\n" * self.breaks if self.pieces else "") + indent + self.bullet
        self.pieces += [self.gap, words]
        self.breaks, self.gap, self.bullet = 0, "", ""
        if self.links:
            self.links[-1].label += words

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self.separate(name)
        if name == "br":
            self.breaks += 1
        elif name == "hr":
            self.write("---")
            self.separate(name)
        elif name == "img":
            self.add_text(attributes.get("alt", ""))
        elif name == "pre":
            self.verbatim += 1
        elif name == "a":
            self.links.append(_Link(attributes.get("href", "")))
        elif name == "li":
            number = self.lists[-1] if self.lists else None
            self.bullet = "• " if number is None else f"{number}. "
            if number is not None:
                self.lists[-1] = number + 1
        elif name in LISTS:
            first = attributes.get("start", "")
            self.lists.append(None if name == "ul" else int(first[:9]) if first.isdecimal() else 1)
        elif name in CELLS:
            self.gap = " | "
        elif name in _MARKS:
            self.write(_MARKS[name][0])

    def end(self, name: str) -> None:
        if name == "pre":
            self.verbatim -= 1
        elif name == "a":
            self.end_link(self.links.pop())
        elif name == "li":
            self.bullet = ""
        elif name in LISTS:
            self.lists.pop()
        elif name in _MARKS:
            self.pieces.append(_MARKS[name][1])
        self.separate(name)

    def separate(self, name: str) -> None:
        if name in BLOCKS:
            self.breaks = max(self.breaks, 2 if name in PARAGRAPHS and not self.lists else 1)

    def end_link(self, link: _Link) -> None:
        address, label = filler(link.address), filler(link.label)

        def address_after_label(values: list[str]) -> str:
            url = safe_url(address(values))
            return f" ({url})" if url and label(values) not in (url, url.removeprefix("mailto:")) else ""

        if link.label:
            self.pieces.append(self.layout.derive(address_after_label))
        elif link.address:
            self.links, outer = [], self.links  # a derived place cannot be part of another link's label
            self.write(self.layout.derive(lambda values: safe_url(address(values))))
            self.links = outer
