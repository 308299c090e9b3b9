from collections.abc import Iterable
from difflib import get_close_matches


class TemplateError(Exception):
    """A template is malformed or passed a limit. The engine raises nothing else."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message, line)
        self.message = message
        self.line = line

    def __str__(self) -> str:
        return f"Line {self.line}: {self.message}" if self.line else self.message


def nearest(name: str, known: Iterable[str]) -> str:
    """The known name most like this one, or "" if none is close."""
    by_lowercase = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name.lower(), by_lowercase, n=1)
    return by_lowercase[matches[0]] if matches else ""
