"""The state of one rendering."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import tzinfo
from time import monotonic, thread_time
from typing import Any

from . import limits
from .errors import TemplateError
from .values import too_long

# Where a value goes in the author's text. Control characters are removed from a template's source.
SLOT = "\x01"

_SCALARS = frozenset([str, int, float])

LinkFinder = Callable[[str, str], str]  # from an entity's type and full name to its link, or ""


class Rendering:
    """Keeps the author's text apart from the values, so that no value is ever read as markup."""

    def __init__(self, root: Any, zone: tzinfo, find_link: LinkFinder | None = None) -> None:
        self.root = root
        self.zone = zone
        self.find_link = find_link
        self.pieces: list[str] = []
        self.values: list[str] = []  # one for each SLOT among the pieces
        self.steps = limits.STEPS
        self.room = limits.OUTPUT_LENGTH
        self.seconds = limits.PROCESSOR_TIME.total_seconds()
        self.started = thread_time()
        self.latest = monotonic() + self.seconds

    def check_limits(self) -> None:
        if self.room < 0:
            raise too_long()
        if self.steps < 0:
            raise TemplateError(f"Rendering takes more than {limits.STEPS:,} steps.")
        # Processor time decides, so a busy machine fails no template. The wall clock is cheaper to read.
        if monotonic() > self.latest and thread_time() - self.started > self.seconds:
            raise TemplateError(f"Rendering takes more than {self.seconds:g} seconds.")


@dataclass(slots=True)
class Loop:
    last: int
    outer: "Loop | None"
    position: int = 0
    key: Any = None


@dataclass(slots=True)
class Scope:
    value: Any
    outer: "Scope | None"
    loop: Loop | None
    parameters: dict[str, Any]

    def outer_of(self, value: Any) -> "Scope | None":
        """As in handlebars.js, a block that stays on the same value adds no level for `../`."""
        own = self.value
        stays = value is own or (type(own) in _SCALARS and value == own)
        return self.outer if stays else self
