from collections.abc import Sequence
from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest
from unfold.admin import ModelAdmin

from alerts.accounts.roles import Permission
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert
from alerts.routing.people.warnings import warnings_on_people
from alerts.routing.workflows.subscriptions import save_choices
from alerts.web.pages.access import user_of
from alerts.web.pages.tags import badge
from alerts.web.workflows.admin_form import WorkflowForm, form_with_alerts
from alerts.web.workflows.asset_form import AssetForm


@admin.register(Asset)
class AssetAdmin(ModelAdmin):
    list_display = ["name", "type", "reported_by", "domain", "last_status"]
    list_filter = ["type", "source"]
    list_select_related = ["latest"]
    list_per_page = 25
    search_fields = ["name", "display_name"]
    ordering = ["name", "source", "type"]
    autocomplete_fields = ["upstream"]
    warn_unsaved_form = True

    @admin.display(description="source", ordering="source")
    def reported_by(self, asset: Asset) -> str:
        return asset.source or "Not reported yet"

    @admin.display(ordering="latest__status")
    def last_status(self, asset: Asset) -> str:
        return badge(asset.latest.status) if hasattr(asset, "latest") else ""

    def view_on_site(self, asset: Asset) -> str:
        return asset.get_absolute_url()

    def get_form(self, request: HttpRequest, obj: Asset | None = None, **kwargs: Any) -> Any:
        return super().get_form(request, obj, **kwargs | {"form": _form_for(request, obj)})

    def get_fieldsets(self, request: HttpRequest, obj: Asset | None = None) -> list[Any]:
        alerts = [
            name for name in _form_for(request, obj).declared_fields if name not in AssetForm.declared_fields
        ]
        return [
            (None, {"fields": ["name", "source", "type"]}),
            *([("Alerts", {"fields": alerts})] if alerts else []),
            ("About", {"fields": ["display_name", "description", "url", "domain", "tags", "upstream"]}),
            ("People", {"fields": ["owners", "followers", "assignees", "mentions"]}),
        ]

    def save_related(self, request: HttpRequest, form: AssetForm, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        for warning in warnings_on_people([form.instance]):
            messages.warning(request, warning)
        if isinstance(form, WorkflowForm):
            save_choices({form.instance.pk: form.choice})

    def has_delete_permission(self, request: HttpRequest, obj: Asset | None = None) -> bool:
        """Its runs and alerts go with it."""
        return request.user.has_perm("workflows.delete_run")

    def get_deleted_objects(self, objs: Sequence[Asset], request: HttpRequest) -> tuple[Any, ...]:
        """Counts, where Django would list every run."""
        ids = [asset.pk for asset in objs]
        counts = {
            "assets": len(ids),
            "runs": Run.objects.filter(asset__among=ids).count(),
            "alerts": Alert.objects.filter(asset__among=ids).count(),
        }
        return [str(asset) for asset in objs], counts, set(), []


def _form_for(request: HttpRequest, asset: Asset | None) -> type[AssetForm]:
    may_pick = {Permission.VIEW_NOTIFICATIONS, Permission.MANAGE_WORKFLOW_ALERTS} <= user_of(
        request
    ).permissions
    return form_with_alerts(asset) if may_pick and (not asset or asset.type in WORKFLOW_TYPES) else AssetForm
