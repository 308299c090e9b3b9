"""Where long work says what it has to say: this process's own terminal, or a client's."""

from typing import Protocol


class Terminal(Protocol):
    def out(self, text: str) -> None: ...

    def err(self, text: str) -> None: ...

    def progress(self, title: str, share: float) -> None:
        """Raises `KeyboardInterrupt` once nobody is waiting."""
