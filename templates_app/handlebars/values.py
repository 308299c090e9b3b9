"""How plain data behaves in a template. Any other object has no fields and prints as nothing."""

import json
import math
from decimal import Decimal
from typing import Any, Self

from . import limits
from .errors import TemplateError

LISTS = (list, tuple)


class Formatted(str):
    """A helper's text, with the safe HTML that stands for it in email."""

    html: str

    def __new__(cls, text: str, html: str) -> Self:
        formatted = super().__new__(cls, text)
        formatted.html = html
        return formatted


def field(value: Any, name: str) -> Any:
    """The only way from a value to a part of it: a key, a position or a length, never an attribute."""
    if isinstance(value, dict):
        return value.get(name)
    if name == "length" and isinstance(value, (str, *LISTS)):
        return len(value)
    if isinstance(value, LISTS) and name.isdecimal() and len(name) < 10 and int(name) < len(value):
        return value[int(name)]
    return None


def is_truthy(value: Any) -> bool:
    """The test that `if` makes: null, false, "", 0 and an empty list fail it."""
    if isinstance(value, (str, int, list, tuple)):
        return bool(value)
    if isinstance(value, float):
        return value != 0 and not math.isnan(value)
    return isinstance(value, dict)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        return f"{Decimal(repr(value)).normalize():f}" if value else "0"
    if isinstance(value, LISTS):
        return within_limit(", ".join(map(as_text, value)))
    if isinstance(value, dict):
        return within_limit(json.dumps(value, ensure_ascii=False, skipkeys=True, default=lambda _: None))
    return ""


def as_number(value: Any) -> float | None:
    """A finite number, from a number or from text that spells one."""
    if isinstance(value, bool) or not isinstance(value, (int, float, str)):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def as_data(value: Any) -> Any:
    """OpenMetadata sends changed values as objects or as JSON inside a string."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def as_list(value: Any) -> list[Any] | tuple[Any, ...]:
    data = as_data(value)
    return data if isinstance(data, LISTS) else []


def within_limit(text: str) -> str:
    if len(text) > limits.OUTPUT_LENGTH:
        raise too_long()
    return text


def too_long() -> TemplateError:
    return TemplateError(f"The result is longer than {limits.OUTPUT_LENGTH:,} characters.")
