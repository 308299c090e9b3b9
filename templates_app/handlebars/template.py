from datetime import UTC, tzinfo
from functools import lru_cache
from typing import Any

from channels.text import clean

from . import limits
from .blocks import compile_body
from .errors import TemplateError
from .markup import detect_style, to_html, to_text
from .parser import parse
from .run import SLOT, LinkFinder, Rendering, Scope
from .tree import Branch, Node, walk
from .usage import paths_in
from .values import within_limit


class Template:
    """A parsed template. It keeps no state between renderings, so threads may share it.

    `zone` is for `formatDate`. `find_link` serves `buildEntityUrl` when it gets a name, not an entity.
    """

    def __init__(self, source: str) -> None:
        if len(source) > limits.SOURCE_LENGTH:
            raise TemplateError(f"A template may have at most {limits.SOURCE_LENGTH:,} characters.")
        self.nodes = parse(clean(source))
        self.paths = frozenset(paths_in(self.nodes))
        self._style = detect_style(_authors_text(self.nodes))
        self._render = compile_body(self.nodes)

    def render_text(self, context: Any, *, zone: tzinfo = UTC, find_link: LinkFinder | None = None) -> str:
        """Plain, unescaped text, whether the template is written as text or as HTML."""
        run = self._run(Rendering(context, zone, find_link))
        return within_limit(to_text("".join(run.pieces), run.values, self._style))

    def render_html(self, context: Any, *, zone: tzinfo = UTC, find_link: LinkFinder | None = None) -> str:
        """A sanitised fragment, with every element closed, to place in an email as it is."""
        run = self._run(Rendering(context, zone, find_link))
        return within_limit(to_html("".join(run.pieces), run.values, self._style))

    def _run(self, run: Rendering) -> Rendering:
        try:
            self._render(run, Scope(run.root, None, None, {}))
        except (RecursionError, ValueError) as error:  # Python's own limits on nesting and on digits
            raise TemplateError("A value is too deeply nested or too large to show.") from error
        run.check_limits()
        return run


@lru_cache(maxsize=256)
def compile_template(source: str) -> Template:
    return Template(source)


def _authors_text(nodes: list[Node]) -> str:
    """The text of every branch, with a slot for each output tag."""
    pieces = (node for node in walk(nodes) if not isinstance(node, Branch))
    return "".join(piece if isinstance(piece, str) else SLOT for piece in pieces)
