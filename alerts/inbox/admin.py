"""Alerts in the admin. Tools raise and resolve them, so the only change on offer is to acknowledge."""

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from alerts.accounts.roles import Permission
from alerts.inbox.models import Alert
from alerts.inbox.raising import acknowledge
from alerts.inbox.views.acknowledging import outcome_in_words
from alerts.pages.access import user_of
from deliveries.admin.history import HistoryAdmin


@admin.register(Alert)
class AlertAdmin(HistoryAdmin):
    time_field = "raised_at"
    order_field = "id"  # as the indexes have it
    list_display = ["title", "state", "severity", "kind", "occurred_at", "acknowledged_by"]
    list_filter = ["state", "severity", "kind"]
    search_fields = ["title", "summary"]
    exclude = ["key", "problem"]
    actions = ["acknowledge"]

    def has_acknowledge_permission(self, request: HttpRequest) -> bool:
        return user_of(request).can(Permission.ACKNOWLEDGE_ALERTS)

    @admin.action(description="Acknowledge", permissions=["acknowledge"])
    def acknowledge(self, request: HttpRequest, alerts: QuerySet[Alert]) -> None:
        ids = list(alerts.values_list("id", flat=True))
        done = acknowledge(ids, by=user_of(request).email)
        messages.success(request, outcome_in_words(len(done), len(ids)))
