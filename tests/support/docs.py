"""The fenced blocks of the README and the manual."""

import re
from textwrap import dedent
from typing import NamedTuple

from tests.support.programs import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(
    r"^(?: *<!-- (?P<marker>not run|request|schema): (?P<argument>[^\n]+?) -->\n)?"
    r" *(?P<fence>```+|~~~+)(?P<language>[^\n]*)\n(?P<text>.*?)^ *(?P=fence)",
    re.MULTILINE | re.DOTALL,
)
ADVICE = (
    "Every example is run. Correct it, or give it what it needs in tests/docs/test_examples.py. If it cannot "
    "run here, put `<!-- not run: REASON -->` on the line above it. Above JSON, put "
    "`<!-- request: POST /api/v1/ROUTE -->` or `<!-- schema: FILE -->`."
)


class Block(NamedTuple):
    where: str
    language: str
    text: str
    marker: str | None
    argument: str | None


def blocks_in(name, page):
    for found in FENCE.finditer(page):
        line = page.count("\n", 0, found.start("fence")) + 1
        text = dedent(found["text"])
        yield Block(f"{name}:{line}", found["language"].strip(), text, found["marker"], found["argument"])


def examples(*languages):
    """The blocks that must run: those in these languages, or all."""
    blocks = (block for page in PAGES for block in blocks_in(page.relative_to(ROOT), page.read_text()))
    return [b for b in blocks if b.marker != "not run" and (not languages or b.language in languages)]
