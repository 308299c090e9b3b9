"""The target for email: the author's markup as far as nh3 allows it, around escaped values."""

import re
from collections.abc import Callable
from functools import cache
from html import escape

from channels.text import clean

from .. import limits
from ..errors import TemplateError
from ..run import SLOT
from ..values import Formatted
from .layout import Derive, Layout, as_format, cached, filler, safe_url
from .reader import End, Start, Style, read
from .vocabulary import ALLOWED, ATTRIBUTES, INLINE, STYLE_PROPERTIES, URL_SCHEMES, VOID

_INDENT = re.compile(r"(?<![^ \n]) | (?= )")
_FETCHING_STYLE = re.compile(r"(?<!rgb)(?<!rgba)(?<!hsl)(?<!hsla)\(|\\", re.IGNORECASE)
_STYLE_SYNTAX = re.compile(r"[^\w#%., -]")


def to_html(text: str, values: list[str], style: Style) -> str:
    if values and Formatted not in map(type, values) and "".join(values).isprintable():
        shown = escape("\n".join(values)).split("\n")  # one call is much faster than one for each value
    else:
        shown = [value.html if type(value) is Formatted else escape_text(value) for value in values]
    return _lay_out(text, style).fill(shown, values)


def escape_text(text: str) -> str:
    return escape(clean(text)).replace("\n", "<br>")


@cached
def _lay_out(text: str, style: Style) -> Layout:
    layout = Layout(text)
    pieces: list[str] = []
    # An HTML parser repeats open inline tags in each block they overlap, which could multiply the output.
    open_sizes, repeated = [0], 0
    for item in read(layout.text, style):
        if isinstance(item, str):
            pieces.append(escape(item) if style is Style.FLOWING else _keep_lines(escape(item)))
        elif item.name == "img" and isinstance(item, Start):
            pieces.append(escape(item.attributes.get("alt", "")))
        elif item.name not in ALLOWED:
            continue
        elif isinstance(item, End):
            pieces.append(f"</{item.name}>")
            open_sizes.pop()
        else:
            tag, is_block = _start_tag(item, layout), item.name not in INLINE
            pieces.append(tag)
            repeated += open_sizes[-1] if is_block else 0
            if item.name not in VOID:
                size = 0 if is_block else len(tag) + tag.count(SLOT) * limits.ATTRIBUTE_LENGTH
                open_sizes.append(open_sizes[-1] + size)
    if repeated > 4 * limits.OUTPUT_LENGTH:
        raise TemplateError("Too many HTML blocks are inside links or emphasis. Is a closing tag missing?")
    markup = "".join(pieces)
    layout.text = as_format(markup if layout.finish else _sanitiser()(markup))
    return layout


@cache
def _sanitiser() -> Callable[[str], str]:
    import nh3  # here, because only an email from someone's own template needs it

    return nh3.Cleaner(
        tags=set(ALLOWED),
        attributes=ATTRIBUTES,
        url_schemes=set(URL_SCHEMES),
        filter_style_properties=set(STYLE_PROPERTIES),
        link_rel=None,
    ).clean


def _keep_lines(text: str) -> str:
    return _INDENT.sub(lambda space: "&nbsp;" if space.start() else " ", text).replace("\n", "<br>")


def _start_tag(tag: Start, layout: Layout) -> str:
    attributes = ""
    for name, value in tag.attributes.items():
        if name not in ATTRIBUTES["*"] and name not in ATTRIBUTES.get(tag.name, ()):
            continue
        if name == "style" and _FETCHING_STYLE.search(value):
            continue
        if SLOT in value:
            attributes += f' {name}="{layout.derive(_attribute_filler(name, value))}"'
            if name != "href":  # only the sanitiser can judge these, and only with their values in
                layout.finish = _sanitiser()
        elif name != "href" or safe_url(value):
            attributes += f' {name}="{escape(value)}"'
    return f"<{tag.name}{attributes}>"


def _attribute_filler(name: str, text: str) -> Derive:
    if name == "href":
        address = filler(text)
        return lambda values: escape(safe_url(address(values)))
    fill = filler(text, (lambda value: _STYLE_SYNTAX.sub("", value)) if name == "style" else clean)
    return lambda values: escape(fill(values)[: limits.ATTRIBUTE_LENGTH])
