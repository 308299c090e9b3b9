"""A file as lines of text, which can be read more than once."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from io import TextIOWrapper
from itertools import filterfalse
from os import PathLike
from pathlib import Path
from tempfile import NamedTemporaryFile

from channels.text import cut

LONGEST_LINE = 20_000_000  # characters; also the longest cell
ENCODINGS = ["utf-8", "windows-1252"]  # in this order, unless a byte-order mark says otherwise
_BLOCK = 256 * 1024
_LINES_BETWEEN_PROGRESS = 4096
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"\x1f\x8b": "compressed",
    b"PAR1": "a Parquet file",
}

Progress = Callable[[float], object]
Remark = Callable[[str], object]


class FileError(Exception):
    """Its text names the file, the line and the cause, and can be shown as it is."""

    def __init__(self, name: str, line: int | None, cause: str) -> None:
        super().__init__(f"{name}, line {line}: {cause}" if line else f"{name}: {cause}")
        self.line = line


def quoted(cell: str) -> str:
    return repr(cut(cell, 60))


@dataclass(frozen=True)
class TableFile:
    name: str
    path: Path
    encoding: str

    def error(self, line: int | None, cause: str) -> FileError:
        return FileError(self.name, line, cause)

    def lines(self, progress: Progress | None = None) -> Iterator[str]:
        size = self.path.stat().st_size
        number = 0
        with self.path.open("rb") as raw, TextIOWrapper(raw, self.encoding, newline="") as file:
            try:
                for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE), ""), 1):
                    if len(line) == LONGEST_LINE:
                        raise self.error(number, f"the line has over {LONGEST_LINE:,} characters")
                    if progress and number % _LINES_BETWEEN_PROGRESS == 0:
                        progress(min(1, raw.tell() / size))
                    yield line.removeprefix("\ufeff")  # files joined with `cat` have several
            except UnicodeDecodeError as error:
                line_number = number + 1 + error.object.count(b"\n", 0, error.start)
                raise self.error(line_number, "the encoding changes here; save the file as UTF-8") from None
        if progress:
            progress(1)


@contextmanager
def open_source(path: str | PathLike[str], name: str = "") -> Iterator[TableFile]:
    """`name` is what messages call the file, if not by its path."""
    name, path = name or str(path), Path(path)
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
            if not file.seekable():  # a pipe: deciding how dates are written may take a second pass
                copy = stack.enter_context(NamedTemporaryFile())
                shutil.copyfileobj(file, copy)
                copy.flush()
                path = Path(copy.name)
            encoding = _encoding(name, path)
        except OSError as error:
            raise FileError(name, None, error.strerror or str(error)) from None
        yield TableFile(name, path, encoding)


def _encoding(name: str, path: Path) -> str:
    with path.open("rb") as file:
        for magic, kind in _NOT_TEXT.items():
            if file.peek().startswith(magic):
                raise FileError(name, None, f"this is {kind}; save it as plain CSV")
        # ASCII says nothing of the encoding, and the first accent may be far down.
        blocks = iter(lambda: file.read(_BLOCK) + file.readline(LONGEST_LINE), b"")
        sample = next(filterfalse(bytes.isascii, blocks), b" ")
    from bs4.dammit import UnicodeDammit  # here, or `apply` would load it for the sake of dates

    found = UnicodeDammit(sample, user_encodings=ENCODINGS)
    return str(found.detector.sniffed_encoding or found.original_encoding)  # UTF-16 may be cut anywhere
