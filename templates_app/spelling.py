"""Suggestions for a misspelt name."""

from collections.abc import Iterable
from difflib import get_close_matches

_LONGEST_COMPARED = 200


def nearest(name: str, known: Iterable[str]) -> str:
    """The known name most like this one, or "" if none is close."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name[:_LONGEST_COMPARED].casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else ""
