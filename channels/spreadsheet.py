"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from io import StringIO

from channels.text import clean

# Without it, Excel reads UTF-8 in the machine's legacy encoding.
BYTE_ORDER_MARK = "\ufeff"
_STARTS_A_FORMULA = ("=", "+", "-", "@")


def safe_cell(value: object) -> str:
    """The value as text that no spreadsheet takes for a formula."""
    text = "" if value is None else clean(str(value))
    return f"'{text}" if text.lstrip().startswith(_STARTS_A_FORMULA) or text.startswith("\t") else text


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    text = StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
