"""Naming test cases. Clients use this too, so it loads no Django."""

import re

_NOT_A_WORD = re.compile(r"\W")


def test_case_name(table: str, column: str, test: str) -> str:
    """`not_null` on two columns is two test cases; `not_null_id` is one, with or without its column."""
    named = not column or _words(column) in _words(test)
    return ".".join(filter(None, (table, "" if named else column, test)))


def _words(name: str) -> str:
    return f"_{_NOT_A_WORD.sub('_', name.lower())}_"
