"""What is wrong with a file, and where."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from templates_app import spelling

Path = tuple[str | int, ...]  # the keys and positions that lead to a value

_FEW_ENOUGH_TO_LIST = 12
# Anything else may be a secret that a missing colon or quote has put in a word's place.
_SAFE_TO_QUOTE = re.compile(r"(?!.*[^\W_]{24})(?!.*:/)[^\n]{1,100}")


class FileProblem(NamedTuple):
    line: int
    message: str
    variable: str = ""  # one that is not set; only whoever has the environment can suggest another


class ConfigurationError(Exception):
    def __init__(self, problems: Iterable[FileProblem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(f"line {one.line}: {one.message}" for one in self.problems))


def quoted(word: str) -> str:
    return f'"{word}"' if _SAFE_TO_QUOTE.fullmatch(word) else "(not shown)"


def nearest(word: str, valid: Iterable[str]) -> str | None:
    """Also finds Europe/Rome for rome."""
    valid, ending = list(valid), f"/{word.casefold()}"
    return spelling.nearest(word, valid) or next((v for v in valid if v.casefold().endswith(ending)), None)


def unknown(noun: str, word: str, valid: Iterable[str]) -> str:
    valid = list(valid)
    sentence = f"Unknown {noun} {quoted(word)}."
    if suggestion := nearest(word, valid):
        return f'{sentence} Did you mean "{suggestion}"?'
    return (
        f"{sentence} Choose from: {', '.join(valid)}." if 0 < len(valid) <= _FEW_ENOUGH_TO_LIST else sentence
    )
