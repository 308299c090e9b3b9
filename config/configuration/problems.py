"""What is wrong with a file, and where."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

Path = tuple[str | int, ...]  # the keys and positions that lead to a value

_FEW_ENOUGH_TO_LIST = 12
# Anything else may be a secret that a missing colon or quote has put in a word's place.
_SAFE_TO_QUOTE = re.compile(r"(?!.*[^\W_]{24})(?!.*:/)[^\n]{1,100}")


class Problem(NamedTuple):
    line: int
    message: str


class ConfigurationError(Exception):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(f"line {line}: {message}" for line, message in self.problems))


def quoted(word: str) -> str:
    return f'"{word}"' if _SAFE_TO_QUOTE.fullmatch(word) else "(not shown)"


def nearest(word: str, valid: Iterable[str]) -> str | None:
    by_folded = {candidate.casefold(): candidate for candidate in valid}
    folded = word[:200].casefold()
    close = get_close_matches(folded, by_folded, n=1)
    close = close or [candidate for candidate in by_folded if candidate.endswith(f"/{folded}")]
    return by_folded[close[0]] if close else None


def unknown(noun: str, word: str, valid: Iterable[str]) -> str:
    valid = list(valid)
    sentence = f"Unknown {noun} {quoted(word)}."
    if suggestion := nearest(word, valid):
        return f'{sentence} Did you mean "{suggestion}"?'
    return (
        f"{sentence} Choose from: {', '.join(valid)}." if 0 < len(valid) <= _FEW_ENOUGH_TO_LIST else sentence
    )
