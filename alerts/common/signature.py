"""What stays of an error when ids, numbers, times and paths are taken out. Exit codes and statuses stay."""

import re
from functools import lru_cache
from hashlib import sha256

from channels.text import headline

_LONGEST = 500
_MONTH_OR_DAY = "mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_IS = r"""["']?(?: is| was| of)?[ :=(\[#"']{0,4}"""
_WHOLE = r"(?![\w%]|[-:.,/]\d)"
_STATUS = rf"[1-5]\d\d{_WHOLE}"
_EXIT_CODE = (
    r"\b(?:exit(?:ed)?(?: with)?(?: error)?(?:[ _-]?(?:code|status|value))?|(?:return|ret)[ _-]?code|rc"
    r"|signal|(?:failed|finished|terminated|ended) with (?:error )?(?:code|status))"
    rf"{_IS}-?\d{{1,3}}{_WHOLE}"
)
_HTTP_STATUS = "|".join(
    [
        rf"(?:\bhttp(?:/[\d.]{{1,3}})?|status|code|(?:http|api) ?error|\bresponse){_IS}{_STATUS}",
        rf"\b{_STATUS}(?=:? (?:(?:client |server )?error|response|status)\b)",
        rf"\b{_STATUS}(?= (?:get|post|put|patch|delete) http)",
        rf"\berror occurred \({_STATUS}",
        # After these, a number is a count if a noun follows: "returned 503 rows".
        rf"(?:^|\b(?:error|returned|got|received|(?:responded|failed) with)(?: an?)?:? )(?=[45]){_STATUS}"
        r"(?! (?!(?:from|for|on|when|while)\b)[a-z])",
    ]
)
_CODE = re.compile(f"{_EXIT_CODE}|{_HTTP_STATUS}")
_SHORT_NUMBER = re.compile(r"\d(?<!\d{4})(?!\d)")  # every code is one, and this is far quicker to find
# A code's digits pass the patterns below as characters for private use.
_HIDE = {ord("0") + digit: 0xE000 + digit for digit in range(10)}
_SHOW = {hidden: digit for digit, hidden in _HIDE.items()}
# In order: the wider forms go first, while their digits still mark them. Each starts with a character or
# two that it needs, since looking for those is many times quicker than trying the pattern.
_VARIABLE = [
    (needed, re.compile(pattern), mark)
    for needed, pattern, mark in [
        ("//", r"\b(https?://)(?:[^\s/@]*@)?([^\s/?'\"]+)[^\s'\"]*", r"\1\2"),  # the host tells what was down
        ("//", r"\b(?!https?:)[a-z][a-z0-9+]*://[^\s'\"]+", "<path>"),
        (":\\", r"(?<![\w:/])[a-z]:\\[^\s'\",;:)]+", "<path>"),
        ("/", r"(?<![\w:/])~?\.{0,2}/[^\s'\",;:)]+", "<path>"),
        ("/", r"(?<![\w:/.-])[\w.=-]+(?:/[\w.=-]+)+\.\w+", "<path>"),
        ("-", r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "0"),
        ("", r"(?<![a-z0-9])(?:0x[0-9a-f]+|(?=[a-f]*\d)[0-9a-f]{6,})(?![a-z0-9])", "0"),
        ("", r"(?<![a-z0-9])(?=(?:[a-z]*\d){2})[a-z0-9]{12,}", "0"),
        ("", rf"\b(?:(?:{_MONTH_OR_DAY}),? +)+(?=\d)", ""),
        ("", r"\d+(?:(?:[-:.,/+t ]|, )\d+)*(?:z\b| ?(?:[ap]m|utc|[mnµ]?s|[kmgt]i?b)\b)?", "#"),
    ]
]


def error_pattern(error: str) -> str:
    """The line that names the error, with `#` and `<path>` for what differs from run to run."""
    text = " ".join(headline(error)[:_LONGEST].casefold().split())
    codes = 0
    if _SHORT_NUMBER.search(text):
        text, codes = _CODE.subn(lambda code: code[0].translate(_HIDE), text)
    for needed, pattern, mark in _VARIABLE:
        if needed in text:
            text = pattern.sub(mark, text)
    return text.translate(_SHOW) if codes else text


def has_exit_code(pattern: str) -> bool:
    return re.search(_EXIT_CODE, pattern) is not None


@lru_cache(maxsize=1_024)  # a storm repeats its errors
def error_signature(error: str) -> str:
    """Equal for errors with the same pattern. Empty without an error."""
    pattern = error_pattern(error)
    return pattern and sha256(pattern.encode(errors="replace")).hexdigest()[:16]
