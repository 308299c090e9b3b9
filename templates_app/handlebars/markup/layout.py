"""The author's text, converted for one target, with numbered places for the values."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import count
from operator import itemgetter

from .. import limits
from ..run import SLOT
from .reader import Style
from .vocabulary import URL_SCHEMES

_SLOT_END = "\x02"
_AS_FORMAT = str.maketrans({"{": "{{", "}": "}}", SLOT: "{", _SLOT_END: "}"})
_URL = re.compile(rf"(?:{'|'.join(sorted(URL_SCHEMES))}):", re.IGNORECASE | re.ASCII)
_LONGEST_CACHED = 10_000

Derive = Callable[[list[str]], str]


class Layout:
    def __init__(self, text: str) -> None:
        numbers = count()
        self.text = re.sub(SLOT, lambda _: _slot(next(numbers)), text)
        self._slots = next(numbers)
        self._derived: list[Derive] = []
        self.finish: Callable[[str], str] | None = None

    def derive(self, function: Derive) -> str:
        """A new place, for text that can be decided only once the values are known."""
        self._derived.append(function)
        return _slot(self._slots + len(self._derived) - 1)

    def fill(self, shown: list[str], values: list[str]) -> str:
        """`shown` is what goes into the text for each of the values."""
        result = self.text.format(*shown, *[derive(values) for derive in self._derived])
        return self.finish(result) if self.finish else result


def as_format(text: str) -> str:
    """A format string whose only fields are our own numbers: the author's braces are doubled."""
    return text.translate(_AS_FORMAT)


def filler(text: str, prepare: Callable[[str], str] = str) -> Derive:
    """Fills a short piece of a layout, at a cost that does not depend on how many values there are."""
    pieces = re.split(f"{SLOT}([0-9]+){_SLOT_END}", text)
    if pieces[::2] == ["", ""] and prepare is str:
        return itemgetter(int(pieces[1]))
    pairs = list(zip(map(int, pieces[1::2]), pieces[2::2], strict=True))
    return lambda values: pieces[0] + "".join([prepare(values[number]) + after for number, after in pairs])


def cached(build: Callable[[str, Style], Layout]) -> Callable[[str, Style], Layout]:
    remembered = lru_cache(maxsize=256)(build)
    return lambda text, style: (remembered if len(text) <= _LONGEST_CACHED else build)(text, style)


def safe_url(url: str) -> str:
    """The address if it is absolute and harmless to follow, otherwise ""."""
    url = url.strip()
    return url if len(url) <= limits.ATTRIBUTE_LENGTH and _URL.match(url) and url.isprintable() else ""


def _slot(number: int) -> str:
    return f"{SLOT}{number}{_SLOT_END}"
