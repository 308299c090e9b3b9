"""The admin for a table that only grows: read-only, newest first, and never counted."""

from typing import Any

from django.contrib import admin
from django.db.models import F, Model, Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.text import capfirst
from unfold.decorators import display
from unfold.views import ChangeList

from deliveries.admin.read_only import ReadOnlyAdmin
from deliveries.admin.times import local_time
from deliveries.db.search_range import end_of_search
from deliveries.periods import PERIODS

CURSOR = "before"


class PeriodFilter(admin.SimpleListFilter):
    title = parameter_name = "period"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        self.time_field = model_admin.period_field
        return [(key, label) for key, (label, _) in PERIODS.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if period := PERIODS.get(self.value() or ""):
            return queryset.filter(**{f"{self.time_field}__gte": timezone.now() - period.length})
        return queryset


class HistoryList(ChangeList):
    """Pages by the last row shown, so that a page costs the same however deep it is."""

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Any]:
        # Taken out, or it would be read as a filter, and kept by the links that change one.
        self.params.pop(CURSOR, None)
        self.filter_params.pop(CURSOR, None)
        rows: QuerySet[Any] = super().get_queryset(request, exclude_parameters)
        return rows.order_by(f"-{self.model_admin.order_field}", "-pk")

    def get_results(self, request: HttpRequest) -> None:
        cursor = request.GET.get(CURSOR, "")
        last = self.model_admin.get_object(request, cursor) if cursor else None
        rows, order = self.after(last, self.queryset), self.model_admin.order_field
        farthest = (
            self._farthest(request, last) if self.query and self.model_admin.search_reads_rows else None
        )
        if farthest:
            rows = rows.filter(**{f"{order}__gte": getattr(farthest, order)})
        found = list(rows[: self.list_per_page + 1])
        self.result_list = found[: self.list_per_page]
        more = len(found) > self.list_per_page
        self.searched_to = getattr(farthest, self.model_admin.time_field) if farthest and not more else None
        ends_at = self.result_list[-1] if more else farthest
        self.older_url = self.get_query_string({CURSOR: ends_at.pk}) if ends_at else None
        self.newest_url = self.get_query_string() if last else None
        self.result_count = self.full_result_count = len(self.result_list)
        self.show_full_result_count = self.can_show_all = self.multi_page = False
        self.show_admin_actions = True
        self.paginator = None

    def after(self, last: Model | None, rows: QuerySet[Any]) -> QuerySet[Any]:
        if last is None:
            return rows
        order = self.model_admin.order_field
        place = getattr(last, order)
        return rows.filter(Q(**{f"{order}__lt": place}) | Q(pk__lt=last.pk), **{f"{order}__lte": place})

    def unsearched(self, request: HttpRequest) -> QuerySet[Any]:
        """The rows that pass the filters."""
        rows: QuerySet[Any] = self.root_queryset
        for choice in self.filter_specs:
            rows = choice.queryset(request, rows)
        return rows

    def _farthest(self, request: HttpRequest, last: Model | None) -> Model | None:
        """The last row that this request's search looks at, if it stops short of the end."""
        rows, order = self.after(last, self.unsearched(request)), self.model_admin.order_field
        end = end_of_search(request, rows, order)
        # By the bare key, PostgreSQL would walk the table from its oldest row.
        return (
            None if end is None else self.root_queryset.filter(**{order: end}).order_by(F("pk") + 0).first()
        )


class HistoryAdmin(ReadOnlyAdmin):
    time_field = "at"  # needs an index
    search_reads_rows = True
    change_list_template = "deliveries/history.html"
    list_per_page = 50
    actions: Any = None
    sortable_by: list[str] = []
    show_facets = admin.ShowFacets.NEVER

    @property
    def order_field(self) -> str:
        return self.time_field

    @property
    def period_field(self) -> str:
        return self.time_field

    @display()
    def time(self, row: Model) -> str:
        return local_time(getattr(row, self.time_field))

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[HistoryList]:
        return HistoryList

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return [PeriodFilter, *self.list_filter]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        title = capfirst(self.opts.verbose_name_plural)
        return super().changelist_view(request, {"title": title, **(extra_context or {})})
