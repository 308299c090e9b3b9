"""The Execution tab: one workflow's rows of the log."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from alerts.accounts.roles import Permission
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert
from alerts.web.pages.access import requires
from alerts.web.pages.paging import keyset_page
from deliveries.models import LogEntry, LogLink
from deliveries.periods import PERIODS

OFFERED = {**{key: PERIODS[key].label for key in ("day", "week", "month")}, "all": "All time"}
RUNS_NAMED = 3


class ExecutionRow(NamedTuple):
    entry: LogEntry
    runs: list[tuple[int, str]]  # an alert's id, and its run's id or else its title
    more: int


@requires(Permission.VIEW_NOTIFICATION_LOGS)
def execution_log(request: HttpRequest, pk: int) -> HttpResponse:
    workflow = get_object_or_404(Asset.objects.with_own_channels(), pk=pk)
    period = given if (given := request.GET.get("period", "")) in OFFERED else "week"
    entries = _entries_of(workflow).defer("content")
    if period in PERIODS:
        entries = entries.filter(at__gte=timezone.now() - PERIODS[period].length)
    page = keyset_page(request, entries, size=20)
    context = {
        "workflow": workflow,
        "periods": OFFERED,
        "period": period,
        "page": page,
        "rows": _with_runs(page.rows, workflow),
    }
    return render(request, "workflows/execution.html", context)


@requires(Permission.VIEW_NOTIFICATION_LOGS)
def message_as_sent(request: HttpRequest, pk: int, entry: int) -> HttpResponse:
    found = get_object_or_404(
        _entries_of(get_object_or_404(Asset.objects.with_own_channels(), pk=pk)), pk=entry
    )
    return render(request, "workflows/message.html", {"entry": found})


def _entries_of(workflow: Asset) -> QuerySet[LogEntry]:
    return LogEntry.objects.filter(id__in=LogLink.objects.filter(asset_id=workflow.pk).values("entry"))


def _with_runs(entries: list[LogEntry], workflow: Asset) -> list[ExecutionRow]:
    alerts = defaultdict(list)
    links = LogLink.objects.filter(asset_id=workflow.pk, entry__among=[entry.pk for entry in entries])
    for entry_id, alert_id in sorted(links.values_list("entry", "alert_id")):
        alerts[entry_id].append(alert_id)
    named = Alert.objects.filter(id__among={pk for ids in alerts.values() for pk in ids[:RUNS_NAMED]})
    names = {pk: run_id or title for pk, run_id, title in named.values_list("id", "run__run_id", "title")}
    rows = []
    for entry in entries:
        runs = [(pk, names[pk]) for pk in alerts[entry.pk][:RUNS_NAMED] if pk in names]
        rows.append(ExecutionRow(entry, runs, len(alerts[entry.pk]) - len(runs)))
    return rows
