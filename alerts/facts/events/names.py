"""Naming test cases and columns. Clients use this too, so it loads no Django."""

import re

from channels.text import one_line

_NOT_A_WORD = re.compile(r"\W")


def test_case_name(table: str, column: str, test: str) -> str:
    """`not_null` on two columns is two test cases; `not_null_id` is one, with or without its column."""
    named = not column or _words(column) in _words(test)
    return ".".join(filter(None, (table, "" if named else column, test)))


def column_name(name: str) -> str:
    """For a name read in a warehouse, which allows a blank one. A report does not."""
    return name if one_line(name) else ascii(name)


def _words(name: str) -> str:
    return f"_{_NOT_A_WORD.sub('_', name.lower())}_"
