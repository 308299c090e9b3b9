from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.utils.decorators import method_decorator
from django.views.decorators.http import require_POST
from django_celery_beat.models import PeriodicTask

from alerts.accounts.roles import Permission
from alerts.common.periodic.built_in import CHECK_TASK
from alerts.detection.check.check import run_check
from alerts.detection.check.models import Check
from alerts.web.pages.access import demand, user_of
from deliveries.admin.history import HistoryAdmin


@admin.register(Check)
class CheckAdmin(HistoryAdmin):
    list_display = fields = ["time", "started_by", "new_alerts", "undelivered", "notices", "skipped"]
    list_before_template = "routing/run_check.html"

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        task = PeriodicTask.objects.filter(task=CHECK_TASK).order_by("-enabled", "pk").first()
        return super().changelist_view(request, {"task": task})

    def get_custom_urls(self) -> Any:
        return [("run/", "routing_check_run", self.run_view)]

    @method_decorator(require_POST)
    def run_view(self, request: HttpRequest, **_: Any) -> HttpResponse:
        demand(request, Permission.MANAGE_WORKFLOW_ALERTS)
        check = run_check(user_of(request).email)
        messages.success(
            request,
            f"The check found {check.new_alerts} new alert{pluralize(check.new_alerts)} "
            f"and queued {check.notices} notice{pluralize(check.notices)}.",
        )
        return redirect("admin:routing_check_changelist")
