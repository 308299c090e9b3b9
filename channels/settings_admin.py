"""The admin of a model with settings: adding starts by picking a type, which decides the form."""

from collections.abc import Callable, Mapping
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.utils.decorators import method_decorator
from django.views.decorators.http import require_POST
from unfold.admin import ModelAdmin

from channels.configure import stored_settings
from channels.models import WithSettings
from channels.settings_form import SettingsForm


class SettingsAdmin(ModelAdmin):
    form: type[SettingsForm]
    types: Callable[[], Mapping[str, Any]]
    type_question: str
    list_filter = ["type", "active"]
    search_fields = ["name"]

    def test(self, request: HttpRequest, owner: Any) -> None:
        """Try its stored settings, and say in a message how that went."""
        raise NotImplementedError

    def provider_of(self, request: HttpRequest, owner: WithSettings | None) -> Any:
        return owner.provider if owner else self.types()[request.GET["type"]]

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if request.GET.get("type") in self.types() or not self.has_add_permission(request):
            response: HttpResponse = super().add_view(request, form_url, extra_context)
            return response
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "add": True,
            "title": f"Add {self.opts.verbose_name}",
            "question": self.type_question,
            "providers": sorted(self.types().values(), key=lambda provider: provider.label),
        }
        return TemplateResponse(request, "admin/pick_type.html", context)

    def get_form(
        self, request: HttpRequest, obj: WithSettings | None = None, **kwargs: Any
    ) -> type[SettingsForm]:
        return self.form.for_type(self.provider_of(request, obj), obj)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **kwargs: Any) -> Any:
        owner = kwargs.get("obj")
        context["provider"] = self.provider_of(request, owner)
        context["unreadable"] = owner and stored_settings(owner) is None
        return super().render_change_form(request, context, **kwargs)

    def get_custom_urls(self) -> Any:
        return [("<int:pk>/test/", f"{self.opts.app_label}_{self.opts.model_name}_test", self.test_view)]

    @method_decorator(require_POST)
    def test_view(self, request: HttpRequest, pk: int, **_: Any) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        self.test(request, get_object_or_404(self.get_queryset(request), pk=pk))
        return redirect(f"admin:{self.opts.app_label}_{self.opts.model_name}_change", pk)
