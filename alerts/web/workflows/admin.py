from django.contrib import admin
from django.db.models import BigIntegerField, F, QuerySet
from django.db.models.functions import Cast
from django.http import HttpRequest
from django.utils.html import format_html

from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.durations import duration_of
from alerts.facts.workflows.models import Run
from alerts.web.pages.tags import badge, duration
from channels.text import one_line
from deliveries.admin.history import HistoryAdmin
from deliveries.admin.times import time_of


@admin.register(Run)
class RunAdmin(HistoryAdmin):
    """Runs are facts that tools reported, so nobody edits them."""

    list_display = ["run_id", "asset", "attempt", "outcome", "time", "took"]
    list_filter = ["status"]
    empty_text = "Every run that a tool reports is listed here."
    search_fields = ["asset__name"]
    search_help_text = "Workflow name"
    search_reads_rows = False
    fields = [
        "asset",
        "run_id",
        "attempt",
        "partition",
        "host",
        "outcome",
        "will_retry",
        "started",
        "ended",
        "reported",
        "token",
        "metadata_id",
        "url",
        "error",
    ]
    list_select_related = ()
    started = time_of("started_at", "started")
    ended = time_of("ended_at", "ended")
    reported = time_of("reported_at", "reported")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return Run.objects.prefetch_related("asset")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Run], search_term: str
    ) -> tuple[QuerySet[Run], bool]:
        if term := one_line(search_term):
            named = Asset.objects.workflows().filter(name__icontains=term)
            ids = list(named.values_list("id", flat=True))
            # For many workflows, walking back in time fills a page sooner than sorting all their runs.
            # The cast keeps SQLite from the index that it would sort from.
            workflow = F("asset") if len(ids) <= self.list_per_page else Cast("asset", BigIntegerField())
            queryset = queryset.alias(workflow=workflow).filter(workflow__among=ids)
        return queryset, False

    @admin.display(description="status")
    def outcome(self, run: Run) -> str:
        return badge(run.status)

    @admin.display(description="duration")
    def took(self, run: Run) -> str:
        return format_html('<span class="t-nowrap">{}</span>', duration(duration_of(run)))
