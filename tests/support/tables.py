"""Tables with a history of daily loads, for their monitors."""

from datetime import UTC, datetime, timedelta

from django.utils import timezone

from tests.support.factories import report_events

ORDERS = "shop.orders"
TUESDAY = datetime(2027, 3, 2, 6, tzinfo=UTC)


def usual_rows(at):
    """About 10,000 on a working day and 2,000 at the weekend."""
    return (2_000 if at.weekday() >= 5 else 10_000) * (97 + at.toordinal() * 5 % 6) // 100


def load(table=ORDERS, **fields):
    return {"type": "table_metrics", "table": table, "at": timezone.now(), **fields}


def days_before(count=42):
    """This time on each of the days before today, oldest first."""
    return [timezone.now() - timedelta(days=back) for back in range(count, 0, -1)]


def history(table=ORDERS, field="rows_written", **fields):
    return [load(table, at=at, **{field: usual_rows(at)}, **fields) for at in days_before()]


def learn(table=ORDERS, field="rows_written", **fields):
    report_events(*history(table, field, **fields))
