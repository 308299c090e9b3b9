"""The admin for a table that only grows: read-only, newest first, and never counted."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import capfirst
from unfold.decorators import display
from unfold.views import ChangeList

from deliveries.admin.read_only import ReadOnlyAdmin

CURSOR = "before"
PERIODS = {
    "hour": ("Last hour", timedelta(hours=1)),
    "day": ("Last 24 hours", timedelta(days=1)),
    "week": ("Last 7 days", timedelta(days=7)),
    "month": ("Last 30 days", timedelta(days=30)),
}


class PeriodFilter(admin.SimpleListFilter):
    title = parameter_name = "period"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        self.time_field = model_admin.time_field
        return [(key, label) for key, (label, _) in PERIODS.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if period := PERIODS.get(self.value() or ""):
            return queryset.filter(**{f"{self.time_field}__gte": timezone.now() - period[1]})
        return queryset


class HistoryList(ChangeList):
    """Pages by the last row shown, so that a page costs the same however deep it is."""

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Any]:
        # Taken out, or it would be read as a filter, and kept by the links that change one.
        self.params.pop(CURSOR, None)
        self.filter_params.pop(CURSOR, None)
        rows: QuerySet[Any] = super().get_queryset(request, exclude_parameters)
        return rows.order_by(f"-{self.model_admin.time_field}", "-pk")

    def get_results(self, request: HttpRequest) -> None:
        cursor = request.GET.get(CURSOR, "")
        last = self.model_admin.get_object(request, cursor) if cursor else None
        found = list(self.rows_after(last)[: self.list_per_page + 1])
        self.result_list = found[: self.list_per_page]
        self.result_count = self.full_result_count = len(self.result_list)
        self.newest_url = self.get_query_string() if last else None
        more = len(found) > self.list_per_page
        self.older_url = self.get_query_string({CURSOR: self.result_list[-1].pk}) if more else None
        self.show_full_result_count = self.show_admin_actions = self.can_show_all = self.multi_page = False
        self.paginator = None

    def rows_after(self, last: Model | None) -> QuerySet[Any]:
        rows: QuerySet[Any] = self.queryset
        if last is None:
            return rows
        time = self.model_admin.time_field
        at = getattr(last, time)
        return rows.filter(Q(**{f"{time}__lt": at}) | Q(pk__lt=last.pk), **{f"{time}__lte": at})


class HistoryAdmin(ReadOnlyAdmin):
    time_field = "at"  # needs an index
    change_list_template = "deliveries/history.html"
    list_per_page = 50
    actions = None
    sortable_by: list[str] = []
    show_facets = admin.ShowFacets.NEVER

    @display()
    def time(self, row: Model) -> str:
        at = timezone.localtime(getattr(row, self.time_field))
        return format_html('<span class="whitespace-nowrap">{}</span>', f"{at:%Y-%m-%d %H:%M:%S %Z}")

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[HistoryList]:
        return HistoryList

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return [PeriodFilter, *self.list_filter]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        title = capfirst(self.opts.verbose_name_plural)
        return super().changelist_view(request, {"title": title, **(extra_context or {})})
