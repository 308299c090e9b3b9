"""How far long work has come, for whoever waits for it."""

from collections.abc import Callable
from typing import NamedTuple


class Progress(NamedTuple):
    """One stretch of the whole. `tell` gets what is being done and the share of the whole, and may raise."""

    tell: Callable[[str, float], None]
    title: str = ""
    start: float = 0
    length: float = 1

    def reach(self, share: float) -> None:
        self.tell(self.title, self.start + self.length * min(share, 1))

    def step(self, start: float, end: float, title: str = "") -> "Progress":
        """Begin the stretch between two shares of this one."""
        step = Progress(
            self.tell, title or self.title, self.start + self.length * start, self.length * (end - start)
        )
        step.reach(0)
        return step


UNWATCHED = Progress(lambda title, share: None)
