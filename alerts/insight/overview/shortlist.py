"""Which assets fall short, in a form that can be kept, so that a visit asks only about those it shows."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from auditlog.models import LogEntry
from django.core.paginator import Page, Paginator
from django.db.models import Max
from pydantic import BaseModel

from alerts.accounts.audit.trail import Action
from alerts.incidents.alerts.models import Incident
from alerts.insight.overview.unheard import Shortfall, Shortfalls, shortfalls
from alerts.routing.channel_state import fault_of
from channels.models import Channel

_ASSETS_ON_A_PAGE = 15
_CHANGES = (Action.CREATED, Action.CHANGED, Action.DELETED, Action.RETIRED, Action.REVIVED)


class Shortlist(BaseModel):
    at: datetime
    last_audit_entry: int
    faulty_channels: set[int]
    workflows: int
    tables: int
    unheard: list[int]
    partly_heard: list[int]

    def is_outdated(self, now: datetime) -> bool:
        """Whether a setting has changed since, or a channel has stopped or started to work."""
        changes = LogEntry.objects.filter(id__gt=self.last_audit_entry, action__in=_CHANGES)
        of_settings = changes.exclude(content_type__model=Incident._meta.model_name)
        return of_settings.exists() or _faulty_channels(now) != self.faulty_channels


class Listing(NamedTuple):
    workflows: int
    tables: int
    unheard: Page
    partly_heard: Page
    counted_at: datetime | None = None  # if that was ahead of the visit


def count_shortlist(now: datetime) -> Shortlist:
    # These first, so that a change during the count outdates it.
    last_entry, faulty = LogEntry.objects.aggregate(id=Max("id"))["id"], _faulty_channels(now)
    found = shortfalls(now)
    return Shortlist(
        at=now,
        last_audit_entry=last_entry or 0,
        faulty_channels=faulty,
        workflows=found.workflows,
        tables=found.tables,
        unheard=[asset.id for asset in found.unheard],
        partly_heard=[asset.id for asset in found.partly_heard],
    )


def listing(
    kept: Shortlist | None,
    environment: str,
    unheard_page: str | None,
    partly_page: str | None,
    now: datetime,
    only: Collection[int] | None = None,
) -> Listing:
    """A page of each list, of `only` these assets. It counts afresh unless what was kept still holds."""

    def page(assets: Sequence[int | Shortfall], number: str | None) -> Page:
        if only is not None:
            assets = [one for one in assets if (one if isinstance(one, int) else one.id) in only]
        return Paginator(assets, _ASSETS_ON_A_PAGE).get_page(number)

    def paged(found: Shortlist | Shortfalls) -> Listing:
        unheard, partly_heard = page(found.unheard, unheard_page), page(found.partly_heard, partly_page)
        return Listing(found.workflows, found.tables, unheard, partly_heard)

    if kept and not kept.is_outdated(now):
        shown = paged(kept)
        ids = [list(shown.unheard), list(shown.partly_heard)]
        found = shortfalls(now, environment, among=ids[0] + ids[1])
        current = found.unheard, found.partly_heard
        if [[asset.id for asset in assets] for assets in current] == ids:
            shown.unheard.object_list, shown.partly_heard.object_list = current
            return shown._replace(counted_at=kept.at)
    return paged(shortfalls(now, environment))


def _faulty_channels(now: datetime) -> set[int]:
    return {one.pk for one in Channel.with_built_in.select_related("health") if fault_of(one, now)}
