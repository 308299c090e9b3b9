from collections.abc import Collection, Sequence
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.admin import ModelAdmin

from alerts.accounts.roles import Permission
from alerts.facts.catalog.identity import Newcomer, workflows_seen
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Alert, Incident
from alerts.routing.people.warnings import warnings_on_people
from alerts.routing.workflows.subscriptions import save_choices
from alerts.system.retention.assets import delete_assets
from alerts.web.pages.access import user_of
from alerts.web.pages.tags import badge
from alerts.web.workflows.admin_form import WorkflowForm, form_with_alerts
from alerts.web.workflows.asset_form import AssetForm
from channels.message import Topic
from channels.models import Channel
from deliveries.covering import open_pages
from deliveries.models import Notice


@admin.register(Asset)
class AssetAdmin(ModelAdmin):
    list_display = ["name", "type", "reported_by", "environment", "domain", "last_status"]
    list_filter = ["type", "source", "environment"]
    list_select_related = ["latest"]
    list_per_page = 25
    search_fields = ["name", "display_name"]
    ordering = ["name", "source", "type"]
    autocomplete_fields = ["upstream"]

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
            (None, {"fields": ["name", "source", "type", "environment"]}),
            *([("Alerts", {"fields": alerts})] if alerts else []),
            (
                "About",
                {
                    "fields": [
                        "display_name",
                        "description",
                        "url",
                        "runbook",
                        "severity",
                        "domain",
                        "tags",
                        "upstream",
                    ]
                },
            ),
            ("People", {"fields": ["owners", "followers", "assignees", "mentions", "channels"]}),
        ]

    def save_related(self, request: HttpRequest, form: AssetForm, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        for warning in warnings_on_people([form.instance]):
            messages.warning(request, warning)
        if isinstance(form, WorkflowForm):
            save_choices({form.instance.pk: form.choice})
        if not change and form.instance.type in WORKFLOW_TYPES:
            workflows_seen.send(Asset, newcomers=[Newcomer(form.instance.pk, like=form.instance.pk)])

    def has_delete_permission(self, request: HttpRequest, obj: Asset | None = None) -> bool:
        """Its runs and alerts go with it."""
        return request.user.has_perm("workflows.delete_run")

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        """Without the one transaction that Django puts around it."""
        return self._delete_view(request, object_id, extra_context)

    def delete_model(self, request: HttpRequest, obj: Asset) -> None:
        self.delete_queryset(request, Asset.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Asset]) -> None:
        delete_assets(list(queryset.values_list("id", flat=True)))

    def get_deleted_objects(self, objs: Sequence[Asset], request: HttpRequest) -> tuple[Any, ...]:
        """Counts, where Django would list every run."""
        ids = [asset.pk for asset in objs]
        counts = {
            "assets": len(ids),
            "runs": Run.objects.filter(asset__among=ids).count(),
            "incidents": Incident.objects.filter(asset__among=ids).count(),
            "alerts": Alert.objects.filter(asset__among=ids).count(),
        }
        return [str(asset) for asset in objs], counts, set(), _open_at_pagers(ids)


def _open_at_pagers(asset_ids: Collection[int]) -> list[str]:
    """Once their alerts are gone, nothing could close their pages."""
    pagers = [channel.pk for channel in Channel.objects.filter(active=True) if channel.is_pager]
    unresolved = Alert.objects.filter(incident__asset__among=asset_ids, incident__resolved_at=None)
    paged = {page.alert_id for page in open_pages(list(unresolved.values_list("id", flat=True)), pagers)}
    closing = Notice.objects.filter(
        alert_id__in=Alert.objects.filter(asset__among=asset_ids).values("id"),
        channel__among=pagers,
        topic=Topic.RESOLVED,
        state__in=Notice.UNFINISHED,
    )
    incidents = Incident.objects.filter(
        alerts__id__among={*paged, *closing.values_list("alert_id", flat=True)}
    )
    advice = "Resolve it, and wait until its page is closed."
    return [f"Incident {one.pk}, “{one}”, is open at a pager. {advice}" for one in incidents.distinct()]


def _form_for(request: HttpRequest, asset: Asset | None) -> type[AssetForm]:
    may_pick = {Permission.VIEW_NOTIFICATIONS, Permission.MANAGE_WORKFLOW_ALERTS} <= user_of(
        request
    ).permissions
    return form_with_alerts(asset) if may_pick and (not asset or asset.type in WORKFLOW_TYPES) else AssetForm
