"""A large installation's figures take too long to count at each visit, so a task counts them ahead."""

from datetime import datetime, timedelta

from alerts.insight.overview.figures import Figures, count_figures
from alerts.insight.overview.models import Tally
from deliveries.db.sql import upsert_rows, writing

LARGE = 10_000  # alerts and attempts
USABLE_FOR = timedelta(minutes=15)


def keep_tally(now: datetime) -> None:
    figures = count_figures(now)
    with writing():
        if figures.rows_read > LARGE:
            upsert_rows(Tally, ["id", "figures"], [(1, figures.model_dump(mode="json"))])
        else:
            Tally.objects.all().delete()


def recent_tally(now: datetime) -> Figures | None:
    kept = map(Figures.model_validate, Tally.objects.values_list("figures", flat=True))
    return next((figures for figures in kept if now - figures.at <= USABLE_FOR), None)
