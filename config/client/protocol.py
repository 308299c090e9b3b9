"""As much of HTTP/1.1 as one request on its own connection takes.

`http.client` always loads the email package and OpenSSL. With it, wrapping a job takes twice as long as
`import urllib.request`, where the target is 1.5 times (docs/performance.md).
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from io import BufferedReader

_LONGEST_LINE = 64 * 1024
_MOST_HEADERS = 200
_PIECE = 64 * 1024
_CUT_SHORT = "the answer was cut short"


def request_head(method: str, target: str, headers: dict[str, str]) -> bytes:
    lines = [f"{method} {target} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    if " " in target or not all(line.isascii() and line.isprintable() for line in lines):
        raise ValueError("the address holds characters that must be percent-encoded")
    return "\r\n".join([*lines, "", ""]).encode()


class Answer:
    """Creating one reads the status and the headers. Raises `OSError` for what is no complete answer."""

    def __init__(self, stream: BufferedReader) -> None:
        self._stream = stream
        self.status, self.headers = self._head()
        while self.status < 200:  # such as 100 Continue
            self.status, self.headers = self._head()

    def read(self, most_bytes: int | None = None) -> bytes:
        body = bytearray()
        for piece in self._pieces():
            body += piece
            if most_bytes is not None and len(body) >= most_bytes:
                break
        return bytes(body)

    def lines(self) -> Iterator[bytes]:
        """Each whole line of the body, as it arrives."""
        rest = b""
        for piece in self._pieces():
            *lines, rest = (rest + piece).split(b"\n")
            yield from lines

    def _pieces(self) -> Iterator[bytes]:
        if self.status in (204, 304):
            return
        if "chunked" in self.headers.get("transfer-encoding", "").lower():
            while size := _length(self._line().partition(";")[0], 16):
                yield from self._exactly(size)
                self._line()
        elif "content-length" in self.headers:
            yield from self._exactly(_length(self.headers["content-length"], 10))
        else:
            yield from iter(lambda: self._stream.read1(_PIECE), b"")

    def _head(self) -> tuple[int, dict[str, str]]:
        if not (first := self._stream.readline(_LONGEST_LINE)):
            raise OSError("the connection was closed without an answer")
        if not (found := re.match(rb"HTTP/1\.\d (\d{3})\s", first)):
            raise OSError("the answer is not HTTP")
        headers: dict[str, str] = {}
        for _ in range(_MOST_HEADERS):
            if not (line := self._line()):
                return int(found[1]), headers
            name, _colon, value = line.partition(":")
            headers[name.lower()] = value.strip()
        raise OSError("the answer has too many headers")

    def _line(self) -> str:
        line = self._stream.readline(_LONGEST_LINE)
        if not line.endswith(b"\n"):
            raise OSError(_CUT_SHORT)
        return line.decode("latin-1").strip()

    def _exactly(self, size: int) -> Iterator[bytes]:
        while size:
            if not (piece := self._stream.read1(min(size, _PIECE))):
                raise OSError(_CUT_SHORT)
            size -= len(piece)
            yield piece


def _length(text: str, base: int) -> int:
    if not text.strip() or text.strip().lower().strip("0123456789abcdef"[:base]):
        raise OSError("the answer has a length that is no number")
    return int(text, base)
