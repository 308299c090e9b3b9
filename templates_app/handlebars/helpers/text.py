from typing import Any

from channels.text import cut

from ..run import Rendering
from ..values import as_number, as_text
from .registry import helper


@helper("startsWith text prefix", "Whether the text starts with the prefix.")
def starts_with(text: Any, prefix: Any) -> bool:
    return text is not None and prefix is not None and as_text(text).startswith(as_text(prefix))


@helper("endsWith text suffix", "Whether the text ends with the suffix.")
def ends_with(text: Any, suffix: Any) -> bool:
    return text is not None and suffix is not None and as_text(text).endswith(as_text(suffix))


@helper("split text separator", "The list of parts around a separator, which is taken literally.")
def split(run: Rendering, text: Any, separator: Any) -> list[str]:
    whole, between = as_text(text), as_text(separator)
    parts = whole.split(between) if whole and between else list(whole)
    run.steps -= len(parts)
    return parts


@helper("camelCaseToTitle text", "Turns testCase into Test Case.")
def camel_case_to_title(text: Any) -> str:
    words = as_text(text)
    if not words.islower():
        # A run of capitals is one word: tagFQN reads Tag FQN, and FAILED stays as it is.
        words = "".join(
            " " + letter if letter.isupper() and (before.islower() or before.isdigit()) else letter
            for before, letter in zip(" " + words, words, strict=False)
        )
    return words[:1].upper() + words[1:]


@helper("truncate text length", "The text, cut to the length with an ellipsis if it is longer.")
def truncate(text: Any, length: Any = None) -> str:
    limit = as_number(length)
    if limit is None:
        return as_text(text)
    return cut(as_text(text), int(limit)) if limit >= 1 else ""
