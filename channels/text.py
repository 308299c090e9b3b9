"""Making outside text safe to store and short enough to show."""

import re

_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NAMES_AN_ERROR = re.compile(r"(?:Error|Exception|Exit|Interrupt)\b|\b(?:ERROR|FATAL|error:|fatal:|panic:)")
_CUT_MARK = "\n[…]\n"


def clean(text: str) -> str:
    """Drop terminal colours, control characters and lone surrogates. Line breaks and tabs stay."""
    if text.replace("\n", "").isprintable():  # several times quicker than the patterns
        return text
    text = _TERMINAL_CODES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _UNPRINTABLE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def names_an_error(line: str) -> bool:
    return _NAMES_AN_ERROR.search(line) is not None


def headline(error: str) -> str:
    """The line that names the error. Python puts it last, Java first, and logs anywhere."""
    lines = [line for line in error.splitlines() if line.strip()]
    if not lines:
        return ""
    # Stack frames are indented, and the code they quote may mention an error too.
    unindented = [line for line in lines if not line[0].isspace()] or lines
    for candidates in (unindented, lines):
        for line in reversed(candidates):
            if names_an_error(line):
                return line.strip()
    return (unindented[-1] if "Traceback (most recent call last)" in error else lines[0]).strip()


def cut_error(error: str, limit: int) -> str:
    """Shorten an error to its start and its end, always keeping the line that names it."""
    if len(error) <= limit:
        return error
    named = headline(error)
    if len(named) > limit // 2:
        start = max(0, found.start() - limit // 8) if (found := _NAMES_AN_ERROR.search(named)) else 0
        named = cut(named[start:], limit // 2)
    room = max(0, limit - len(named) - 2 * len(_CUT_MARK))
    head, tail = error[: room // 3], error[len(error) - (room - room // 3) :]
    if named in head or named in tail:
        tail = error[len(error) - (limit - len(head) - len(_CUT_MARK)) :]
        return head + _CUT_MARK + tail
    return _CUT_MARK.join(part for part in (head, named, tail) if part)
