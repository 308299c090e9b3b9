"""Splitting a file into rows of cells, whatever its separator."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from alerts.intake.files.source import LONGEST_LINE, Progress, TableFile

SEPARATORS = "\t;|,"  # the comma comes last, as it also turns up inside numbers and dates
HEAD_LINES = 100
# In lower case: what programs write where a time or a number is missing.
NO_VALUE = frozenset({"", "-", "nan", "nat", "na", "n/a", "#n/a", "null", "none", "\\n"})
LONGEST_WORD = 500  # of a heading or a number. Normalising takes quadratic time on combining marks
_SEPARATOR_HINT = re.compile(r'"?sep=(.)', re.IGNORECASE)
_NOTE_STARTS = ("#", "```")

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))

Row = tuple[int, list[str]]


def name_key(name: str) -> str:
    """`Run ID`, `runId` and `run_id` are one name."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name[:LONGEST_WORD]).casefold()))


def heads(source: TableFile) -> Iterator[tuple[str, list[Row]]]:
    """The top of the file, split by each separator that it might use."""
    lines = list(islice(source.lines(), HEAD_LINES))
    if not any(map(str.strip, lines)):
        raise source.error(None, "the file is empty")
    hint = _SEPARATOR_HINT.match(lines[0])
    for separator in hint[1] if hint else SEPARATORS:
        rows: list[Row] = []
        with suppress(csv.Error):
            for row in _split(lines, separator, strict=False):
                rows.append(row)
        yield separator, rows


@dataclass(frozen=True)
class Body:
    """The rows from `first_line` on, each with `width` cells."""

    source: TableFile
    separator: str
    first_line: int
    width: int
    header: list[str] | None

    def rows(self, progress: Progress | None = None) -> Iterator[Row]:
        width, header = self.width, self.header
        lines = islice(self.source.lines(progress), self.first_line - 1, None)
        try:
            for line, cells in _split(lines, self.separator, strict=True, line=self.first_line):
                if len(cells) != width:
                    if any(cells[width:]):
                        cause = f"{len(cells)} cells in a table of {width} columns"
                        raise self.source.error(line, f"{cause}; quote cells that hold {self.separator!r}")
                    cells = (cells + [""] * width)[:width]
                if cells != header:  # joined exports repeat it
                    yield line, cells
        except _QuoteError as error:
            cause = f"a quote is not closed, or one inside a cell is not doubled ({error})"
            raise self.source.error(error.line, cause) from None


class _QuoteError(csv.Error):
    def __init__(self, cause: csv.Error, line: int) -> None:
        super().__init__(cause)
        self.line = line


def _split(lines: Iterable[str], separator: str, *, strict: bool, line: int = 1) -> Iterator[Row]:
    """Rows that hold something, each with the line on which it starts."""
    first_line = line
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)
    try:
        for raw in reader:
            cells = list(map(str.strip, raw))
            if any(cells) and not (cells[0].startswith(_NOTE_STARTS) and not any(cells[1:])):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise _QuoteError(error, line) from None
