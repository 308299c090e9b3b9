"""Alerts in the admin. The only change on offer is to acknowledge their incidents."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.views import ChangeList

from alerts.accounts.roles import Permission
from alerts.incidents.alerts.models import Alert
from alerts.incidents.alerts.models.sorts import of_sort
from alerts.routing.incidents.actions import acknowledge
from alerts.web.alerts.action_form import Action
from alerts.web.alerts.views.acting import outcome_in_words
from alerts.web.pages.access import user_of
from alerts.web.pages.tags import badge
from deliveries.admin.history import HistoryAdmin, HistoryList
from deliveries.admin.times import time_of


class AlertList(HistoryList):
    """Once its filters make it short, it is sorted, counted and selected from like any admin list."""

    longest_short = 10_000

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet[Any]:
        rows = super().get_queryset(request, exclude_parameters)
        ids = list(self.unsearched(request).order_by().values_list("id", flat=True)[: self.longest_short + 1])
        self.is_short = len(ids) <= self.longest_short
        if not self.is_short:
            return rows
        self.sortable_by = None  # every column
        return rows.filter(id__among=ids).order_by(*self.get_ordering(request, rows))

    def get_results(self, request: HttpRequest) -> None:
        (ChangeList if self.is_short else HistoryList).get_results(self, request)
        self.full_result_count = self.result_count  # or the heading would offer to show all


@admin.register(Alert)
class AlertAdmin(HistoryAdmin):
    time_field = "raised_at"
    order_field = "id"  # as the indexes have it
    period_field = "occurred_at"
    change_list_template = "admin/inbox/alert/change_list.html"
    show_full_result_count = False
    list_display = ["title", "state_badge", "severity_badge", "kind", "occurred", "acknowledged_by"]
    list_filter = ["state", "severity", "kind"]
    search_fields = ["title", "summary"]
    fields = [
        *("title", "asset", "incident", "kind", "severity_badge", "state_badge", "summary", "run"),
        *("occurred", "raised", "acknowledged", "acknowledged_by", "note", "resolved"),
    ]
    actions = ["acknowledge"]
    occurred = time_of("occurred_at", "occurred")
    raised = time_of("raised_at", "raised")
    acknowledged = time_of("acknowledged_at", "acknowledged")
    resolved = time_of("resolved_at", "resolved")

    @admin.display(description="state", ordering="state")
    def state_badge(self, alert: Alert) -> str:
        return badge(alert.state)

    @admin.display(description="severity", ordering="severity")
    def severity_badge(self, alert: Alert) -> str:
        return badge(alert.severity)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Alert]:
        """The filters again, as the indexes of rare values need them."""
        return Alert.objects.filter(
            of_sort(request.GET.get("severity__exact"), request.GET.get("kind__exact"))
        )

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[HistoryList]:
        return AlertList

    def has_acknowledge_permission(self, request: HttpRequest) -> bool:
        return user_of(request).can(Permission.ACKNOWLEDGE_ALERTS)

    @admin.action(description="Acknowledge their incidents", permissions=["acknowledge"])
    def acknowledge(self, request: HttpRequest, alerts: QuerySet[Alert]) -> None:
        ids = set(alerts.exclude(incident=None).values_list("incident", flat=True))
        done = acknowledge(ids, by=user_of(request).email)
        messages.success(request, outcome_in_words(Action.ACKNOWLEDGE, len(done), len(ids)))
