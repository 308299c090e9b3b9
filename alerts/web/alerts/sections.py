"""The order of the Alerts page: open incidents by severity, then acknowledged, then resolved ones."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest

from alerts.incidents.alerts.models import Alert, Incident, State
from alerts.incidents.causes.models import Follower
from alerts.incidents.listing import heads
from channels.message import Severity
from deliveries.db.search_range import end_of_search

PAGE_SIZE = 50
NEEDS_ATTENTION = "Needs attention"


class Band(NamedTuple):
    """Read from an index, newest first. One query that sorted by rank would read every row."""

    heading: str
    rows: QuerySet[Any]
    is_long: bool = False  # so a search reads a range of it


class Page(NamedTuple):
    headings: dict[int, str]  # by the id of each row, in order
    next: str | None
    searched_to: datetime | None = None  # if a search stopped before it had filled the page


def in_state(rows: QuerySet[Any], state: str) -> QuerySet[Any]:
    """Alerts or incidents. Without a state, all of them."""
    if state == State.RESOLVED:  # nearly all are, yet SQLite would prefer the state's index to a filter's
        return rows.filter(resolved_at__isnull=False)
    return rows.filter(state=state) if state else rows


def needing_attention(matching: QuerySet[Incident]) -> QuerySet[Incident]:
    return heads(matching).filter(state=State.OPEN)


def incident_bands(matching: QuerySet[Incident], state: str) -> list[Band]:
    bands = _open_bands(matching) if state in ("", State.OPEN) else []
    if state == State.OPEN:
        taken = matching.filter(pk=OuterRef("following__cause"), state=State.ACKNOWLEDGED)
        bands.append(Band("Following an acknowledged cause", matching.filter(Exists(taken), state=state)))
    listed = heads(in_state(matching, state))
    return bands + [
        Band(settled.capitalize(), in_state(listed, settled), is_long=settled == State.RESOLVED)
        for settled in (State.ACKNOWLEDGED, State.RESOLVED)
        if state in ("", settled)
    ]


def _open_bands(matching: QuerySet[Incident]) -> list[Band]:
    """A milder cause of critical incidents is listed as high as they would be."""
    critical = Follower.objects.filter(incident__state=State.OPEN, incident__severity=Severity.CRITICAL)
    urgent = Q(severity=Severity.CRITICAL) | Exists(critical.filter(cause=OuterRef("pk")))
    ranks = [urgent, Q(severity=Severity.WARNING) & ~urgent, Q(severity=Severity.INFO) & ~urgent]
    return [Band(NEEDS_ATTENTION, needing_attention(matching).filter(rank)) for rank in ranks]


def alert_bands(matching: QuerySet[Alert], state: str) -> list[Band]:
    return [Band("Newest first", in_state(matching, state), is_long=state in ("", State.RESOLVED))]


def page_of_bands(request: HttpRequest, bands: Sequence[Band], *, searching: bool) -> Page:
    """The cursor is the last row's band and id. A damaged one gives the first page."""
    position = re.fullmatch(r"([0-9])-([0-9]{1,18})", request.GET.get("cursor", ""))
    first, last_id = (int(position[1]), int(position[2])) if position else (0, None)
    everything = bands[0].rows.model.objects
    found: list[tuple[int, int]] = []
    end = None
    for number, band in enumerate(bands[first:], first):
        ahead = Q(id__lt=last_id) if number == first and last_id is not None else Q()
        if searching and band.is_long and (end := end_of_search(request, everything.filter(ahead), "id")):
            ahead &= Q(id__gte=end)
        ids = band.rows.filter(ahead).order_by("-id").values_list("id", flat=True)
        found += [(number, pk) for pk in ids[: PAGE_SIZE + 1]]
    # A row that is acknowledged between two of the queries is found twice, and listed once.
    headings = {pk: bands[number].heading for number, pk in found[:PAGE_SIZE]}
    if len(found) > PAGE_SIZE:
        return Page(headings, "{}-{}".format(*found[PAGE_SIZE - 1]))
    if end is None:
        return Page(headings, None)
    time = "raised_at" if everything.model is Alert else "opened_at"
    reached = everything.filter(id__gte=end).order_by("id").values_list(time, flat=True).first()
    return Page(headings, f"{len(bands) - 1}-{end}", reached)
