from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.text import Truncator
from django.views.decorators.http import require_GET
from unfold.decorators import display

from channels.models import Channel
from channels.text import clean
from deliveries.admin.history import HistoryAdmin
from deliveries.admin.log_export import as_csv
from deliveries.admin.times import in_readers_zone
from deliveries.log_search import SEARCHED, mentioning
from deliveries.models import LogEntry
from deliveries.source import alert_source
from deliveries.web_threads import BusyError, begin_long_request

ALERTS_LISTED = 200
_COLOURS = {"Sent": "success", "Failed": "danger", "Retrying": "warning", "Held": "warning"}


class ChannelFilter(admin.SimpleListFilter):
    title = parameter_name = "channel"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(str(pk), name) for pk, name in Channel.with_built_in.values_list("pk", "name")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not (chosen := self.value()):
            return queryset
        if chosen not in dict(self.lookup_choices):
            return queryset.none()
        # With every status named, the channel's index gives the newest first without sorting all its rows.
        return queryset.filter(channel=chosen, status__in=LogEntry.Status.values)


@admin.register(LogEntry)
class LogAdmin(HistoryAdmin):
    change_list_template = "deliveries/log_list.html"
    list_display = ["time", "outcome", "channel_name", "recipient", "about", "why"]
    list_filter = ["status", ChannelFilter, "possibly_repeated"]
    search_fields = SEARCHED
    empty_text = "Every message that is sent, held back or lost is listed here, with the reason."
    search_help_text = "Workflow, recipient, subject or reason"
    fields = [
        *("time", "outcome", "why", "code", "channel_name", "recipient", "alerts"),
        *("attempt", "message_id", "subject", "message_as_sent"),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[LogEntry]:
        return LogEntry.objects.defer("content")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[LogEntry], search_term: str
    ) -> tuple[QuerySet[LogEntry], bool]:
        text = clean(search_term).strip()
        return queryset.filter(mentioning(text)) if text else queryset, False

    @display(description="status", label=_COLOURS)
    def outcome(self, entry: LogEntry) -> str:
        return entry.get_status_display()

    @display(description="subject")
    def about(self, entry: LogEntry) -> str:
        count = f"{entry.alert_count} alert{'' if entry.alert_count == 1 else 's'}"
        return Truncator(entry.subject or count).chars(80)

    @display(description="reason")
    def why(self, entry: LogEntry) -> str:
        return in_readers_zone(entry.full_reason)

    @display()
    def alerts(self, entry: LogEntry) -> str:
        ids = list(entry.links.order_by("alert_id").values_list("alert_id", flat=True)[:ALERTS_LISTED])
        items = alert_source().describe(ids)
        listed = {"items": [items[pk] for pk in ids if pk in items], "more": entry.alert_count - len(items)}
        return render_to_string("deliveries/log_alerts.html", listed)

    @display()
    def message_as_sent(self, entry: LogEntry) -> str:
        return format_html('<pre class="t-code t-wrap">{}</pre>', entry.content) if entry.content else "—"

    def get_custom_urls(self) -> Any:
        return [("export/", "deliveries_logentry_export", self.export_view)]

    @method_decorator(require_GET)
    def export_view(self, request: HttpRequest, **_: Any) -> HttpResponseBase:
        """Every row that the list's filters and search let through."""
        if not self.has_view_permission(request):
            raise PermissionDenied
        try:
            begin_long_request()
            rows = self.get_changelist_instance(request)
        except BusyError as busy:
            return HttpResponse(str(busy), content_type="text/plain", status=503)
        except IncorrectLookupParameters:
            raise BadRequest("The log has no such filter") from None
        return StreamingHttpResponse(
            as_csv(rows, timezone.get_current_timezone()),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": 'attachment; filename="execution-log.csv"'},
        )
