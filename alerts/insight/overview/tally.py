"""A large installation's figures take too long to count at each visit, so a task counts them ahead."""

from datetime import datetime, timedelta
from typing import TypeVar

from alerts.insight.overview.figures import Figures, count_figures
from alerts.insight.overview.models import Tally
from alerts.insight.overview.shortlist import Shortlist, count_shortlist
from deliveries.db.sql import upsert_rows, writing

LARGE = 10_000  # alerts and attempts
MANY_ASSETS = 300  # workflows, and tables with tests
USABLE_FOR = timedelta(minutes=15)
_ROW_OF = {Figures: 1, Shortlist: 2}

Count = TypeVar("Count", Figures, Shortlist)


def keep_tally(now: datetime) -> None:
    figures, shortlist = count_figures(now), count_shortlist(now)
    _keep(figures, is_large=figures.rows_read > LARGE)
    _keep(shortlist, is_large=shortlist.workflows + shortlist.tables > MANY_ASSETS)


def _keep(count: Count, *, is_large: bool) -> None:
    with writing():
        if is_large:
            upsert_rows(Tally, ["id", "figures"], [(_ROW_OF[type(count)], count.model_dump(mode="json"))])
        else:
            Tally.objects.filter(pk=_ROW_OF[type(count)]).delete()


def recent_tally(kind: type[Count], now: datetime) -> Count | None:
    kept = map(kind.model_validate, Tally.objects.filter(pk=_ROW_OF[kind]).values_list("figures", flat=True))
    return next((count for count in kept if now - count.at <= USABLE_FOR), None)
