"""How a migration goes through a table of any size: in bounded memory, and saying how far it has got."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.dispatch import Signal

page_done = Signal()  # with the table's name as its sender, and the `share` of its rows that is done


def pages(rows: QuerySet[Any], *names: str, size: int) -> Iterator[list[Any]]:
    """The named fields and `pk`, in the order of that. A page's rows may be changed before the next."""
    rows = rows.order_by("pk").values_list("pk", *names, named=True)
    total, done, rest = rows.count(), 0, rows
    while page := list(rest[:size]):
        yield page
        done, rest = done + len(page), rows.filter(pk__gt=page[-1].pk)
        page_done.send(rows.model._meta.db_table, share=done / max(total, done))
