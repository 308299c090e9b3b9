from collections.abc import Sequence
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect
from django.utils.text import Truncator
from unfold import widgets
from unfold.decorators import display

from alerts.intake.sources.models import Source
from alerts.intake.sources.polling import readable_settings
from alerts.intake.sources.registry import tools
from alerts.intake.sources.tool import SourceError, Tool
from alerts.web.pages.tags import ago
from channels.settings_admin import SettingsAdmin
from channels.settings_form import SettingsForm


class SourceForm(SettingsForm):
    provider: Tool

    class Meta:
        model = Source
        fields = ["name", "active", "every_minutes"]
        widgets = {
            "name": widgets.UnfoldAdminTextInputWidget,
            "active": widgets.UnfoldBooleanSwitchWidget,
            "every_minutes": widgets.UnfoldAdminIntegerFieldWidget,
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            # Under a new name, its workflows would start again as strangers.
            self.fields["name"].disabled = True
        else:
            self.initial["every_minutes"] = self.provider.usual_minutes


@admin.register(Source)
class SourceAdmin(SettingsAdmin):
    form = SourceForm
    empty_text = "A source is a tool that Tocsin polls, such as Airflow or Dagster."
    types = staticmethod(tools)
    type_question = "Which tool should Tocsin poll?"
    list_display = ["name", "type", "status", "last_read", "last_error"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Source]:
        return Source.objects.select_related("state")

    @display(label={"Working": "success", "Unreachable": "danger"})
    def status(self, source: Source) -> str:
        if not source.active:
            return "Inactive"
        if source.state.failures:
            return "Unreachable"
        return "Working" if source.state.read_until else "Not polled yet"

    @display()
    def last_read(self, source: Source) -> str:
        return ago(source.state.read_until)

    @display()
    def last_error(self, source: Source) -> str:
        return Truncator(source.state.last_error).chars(100)

    def get_deleted_objects(self, objs: Sequence[Source], request: HttpRequest) -> tuple[Any, ...]:
        """Django would list the state of its polling too."""
        rows = [f"{source}. What it has reported stays." for source in objs]
        return rows, {"sources": len(objs)}, set(), []

    def get_fieldsets(self, request: HttpRequest, obj: Source | None = None) -> list[Any]:
        form = self.get_form(request, obj)
        return [
            (None, {"fields": ["name", "active", "every_minutes"]}),
            (form.provider.label, {"fields": form.settings_fields}),
        ]

    def response_add(self, request: HttpRequest, obj: Source, post_url_continue: Any = None) -> Any:
        messages.success(request, f"“{obj}” was added. Its first poll starts within seconds.")
        return redirect("admin:sources_source_change", obj.pk)

    def test(self, request: HttpRequest, source: Source) -> None:
        try:
            messages.success(request, f"Connected. {source.provider.probe(readable_settings(source))}")
        except SourceError as error:
            messages.error(request, f"The test failed. {error}")
