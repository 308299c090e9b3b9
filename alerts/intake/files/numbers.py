"""Numbers, with the decimal mark decided once for a column."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable

from alerts.intake.files.rows import LONGEST_WORD
from alerts.intake.files.source import quoted

_SPELLINGS = str.maketrans({"\u2212": "-", "\u2019": " ", "'": " "})
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")
_PLAIN = re.compile(r"-?\d{1,300}(\.\d+)?")


def _pattern(decimal: str, group: str) -> re.Pattern[str]:
    # Groups of two come before the last in India: 12,34,567.
    whole = rf"\d+|[1-9]\d{{0,2}}(?:(?:[{group} ]\d{{3}})*|(?:[{group} ]\d\d)+)[{group} ]\d{{3}}"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")


_WITH_MARK = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_OTHER = {".": ",", ",": "."}


def is_number(cell: str) -> bool:
    return bool(_possible_marks(_tidy(cell)))


class Numbers:
    """`column` gives all the column's cells. It is read only as far as it takes to settle the mark."""

    def __init__(self, mark: str | None, separator: str, column: Callable[[], Iterable[str]]) -> None:
        self._mark = mark
        self._separator = separator
        self._column = column

    def read(self, cell: str) -> float:
        if (plain := _PLAIN.fullmatch(cell)) and (self._mark == "." or not plain[1]):
            return float(cell)
        text = _tidy(cell)
        if self._mark is None and ("." in text or "," in text) and is_number(text):
            self._mark = self._decide(text)
        mark = self._mark or "."
        if not _WITH_MARK[mark].fullmatch(text):
            like = f" with the decimal mark {mark!r}, which this file uses" if is_number(text) else ""
            raise ValueError(f"{quoted(cell)} is not a number{like}")
        number = float(text.replace(" ", "").replace(_OTHER[mark], "").replace(mark, "."))
        if not math.isfinite(number):
            raise ValueError(f"{quoted(cell)} is too large")
        return number

    def _decide(self, first: str) -> str:
        hundreds = padded = False
        for text in map(_tidy, self._column()):
            if len(marks := _possible_marks(text)) == 1:
                return marks[0]
            hundreds |= len(text) == 3 and text.isdigit()
            padded |= len(marks) == 2 and text.endswith("0") and ("." in text or "," in text)
        used = "." if "." in first else ","
        if used == "." and self._separator == ",":
            return "."
        # A program that padded 1,2 to 1,200 would have written 950 as 950,000.
        if hundreds and padded:
            return _OTHER[used]
        raise ValueError(
            f"the {used!r} in {quoted(first)} may mark decimals or thousands, and no other row settles it;"
            " give --decimal-mark . or --decimal-mark ,"
        )


def _tidy(cell: str) -> str:
    if len(cell) > LONGEST_WORD:
        return ""
    text = unicodedata.normalize("NFKC", cell).translate(_SPELLINGS)
    return f"-{negative[1] or negative[2]}" if (negative := _NEGATIVE.fullmatch(text)) else text


def _possible_marks(text: str) -> list[str]:
    return [mark for mark, pattern in _WITH_MARK.items() if pattern.fullmatch(text)]
