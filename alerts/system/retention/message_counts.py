"""Attempts to send since the installation began: those in the execution log, and those deleted from it."""

from collections import Counter

from django.db.models import Count, Q, QuerySet

from alerts.facts.forgotten.models import ForgottenMessages
from deliveries.db.sql import insert_rows
from deliveries.models import LogEntry

_ATTEMPTS = (
    Q(status__in=[LogEntry.Status.SENT, LogEntry.Status.FAILED]),
    Q(status=LogEntry.Status.RETRYING, attempt__isnull=False),  # judging and routing are retried too
)
_ADD = f'(status) DO UPDATE SET "count" = {ForgottenMessages._meta.db_table}."count" + excluded."count"'


def _counted(entries: QuerySet[LogEntry]) -> list[QuerySet]:
    return [
        entries.filter(kind).order_by().values_list("status").annotate(n=Count("*")) for kind in _ATTEMPTS
    ]


def remember_attempts(entries: QuerySet[LogEntry]) -> None:
    rows = [row for counts in _counted(entries) for row in counts]
    insert_rows(ForgottenMessages, ["status", "count"], rows, on_conflict=_ADD)


def attempts_by_status() -> Counter[str]:
    """In one statement, so that rows being deleted are counted exactly once."""
    forgotten = ForgottenMessages.objects.values_list("status", "count")
    totals = Counter[str]()
    for status, count in forgotten.union(*_counted(LogEntry.objects.all()), all=True):
        totals[status] += count
    return totals
