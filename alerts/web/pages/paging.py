from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Lower
from django.http import HttpRequest
from pydantic import ValidationError

from alerts.web.api.paging import Paging, page_of
from alerts.web.pages.ids import is_id


class KeysetPage(NamedTuple):
    rows: list[Any]
    next: str | None


def keyset_page(
    request: HttpRequest, rows: QuerySet[Any], by_time: str | None = None, size: int = 50
) -> KeysetPage:
    """The rows after `?cursor=`, newest first. A damaged cursor gives the first page."""
    try:
        paging = Paging(limit=size, cursor=request.GET.get("cursor") or None)
    except ValidationError:
        paging = Paging(limit=size, cursor=None)
    return KeysetPage(*page_of(rows, paging, by_time))


def page_by_name(
    request: HttpRequest, rows: QuerySet[Any], size: int = 50, related: Sequence[str] = ()
) -> KeysetPage:
    """The rows after `?cursor=`, in the order of their names. The cursor is the id of the last one shown."""
    cursor, everything = request.GET.get("cursor", ""), rows.model.objects
    ordered = rows.annotate(position=Lower("name")).order_by("position", "id")
    known = everything.filter(id=int(cursor)) if is_id(cursor) else None
    if known is not None and (last := known.values_list(Lower("name"), flat=True).first()):
        ordered = ordered.filter(Q(position__gt=last) | Q(position=last, id__gt=int(cursor)))
    # Sorting ids alone spares the database from carrying every row's text through the sort.
    ids = list(ordered.values_list("id", flat=True)[: size + 1])
    found = (everything.select_related(*related) if related else everything).in_bulk(ids[:size])
    return KeysetPage([found[pk] for pk in ids if pk in found], str(ids[-2]) if len(ids) > size else None)
