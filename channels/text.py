"""Making outside text safe to store and short enough to show."""

import re
from urllib.parse import quote

from channels.error_lines import CUT_MARK, Rank, place_of_error, rank_of, telling_lines

_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_CUT_MARK = f"\n{CUT_MARK}\n"
_LINK_LIMIT = 500
_WEB_LINK = re.compile(r"https?://", re.IGNORECASE)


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


def web_link(url: str) -> str:
    """The URL in a form that cannot break out of any markup; nothing if it is no web link."""
    link = quote(clean(url), safe="%/:?#&=@+,;!$") if _WEB_LINK.match(url) else ""
    return link if len(link) <= _LINK_LIMIT else ""


def names_an_error(line: str) -> bool:
    return rank_of(line.strip()) > Rank.OUTCOME


def headline(error: str) -> str:
    """What went wrong, in one line. Python puts it last, Java first, and logs anywhere."""
    if error.isprintable():  # it is one line already
        return error.strip()
    return " ".join(line.text for line in telling_lines(error))


def headline_as_written(error: str) -> str:
    """The whole lines that the headline is made of."""
    lines = telling_lines(error)
    return "\n".join(error.splitlines()[lines[0].number : lines[-1].number + 1]).strip() if lines else ""


def cut_error(error: str, limit: int) -> str:
    """Shorten an error to its start and its end, always keeping the line that names it."""
    if len(error) <= limit:
        return error
    named = headline_as_written(error)
    if len(named) > limit // 2:
        named = cut(named[max(0, place_of_error(named) - limit // 8) :], limit // 2)
    room = max(0, limit - len(named) - 2 * len(_CUT_MARK))
    head, tail = error[: room // 3], error[len(error) - (room - room // 3) :]
    if named in head or named in tail:
        ends = head + _CUT_MARK + error[len(error) - (limit - len(head) - len(_CUT_MARK)) :]
        if named in headline_as_written(ends):
            return ends
    return _CUT_MARK.join(part for part in (head, named, tail) if part)
