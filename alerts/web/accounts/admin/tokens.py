from datetime import datetime
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.decorators import method_decorator
from django.utils.text import Truncator
from django.views.decorators.http import require_POST
from unfold.admin import ModelAdmin
from unfold.decorators import action, display

from alerts.accounts.models import Token
from alerts.web.pages.fields import ListField
from deliveries.admin import once
from deliveries.admin.times import time_of

_PATTERNS = "Separated by commas, with * for any text. Leave empty for no limit."


class TokenForm(forms.ModelForm):
    sources = ListField(
        label="Only these sources",
        required=False,
        help_text=f"What a reporter may send as source. {_PATTERNS}",
    )
    names = ListField(
        label="Only these names",
        required=False,
        help_text=f"The workflows, tables and services that a reporter may report on. {_PATTERNS}",
    )

    class Meta:
        model = Token
        fields = ["name", "role", "sources", "names", "expires_at"]
        labels = {"expires_at": "Expires"}
        help_texts = {
            "name": "What will use it, such as airflow-prod. The audit trail shows this name. "
            "A token that replaces another should have the same.",
            "role": "A reporter may only report, which is all that a pipeline needs. "
            "A ping token works only in ping URLs, and no other does.",
            "expires_at": "Leave empty for a token that works until it is revoked.",
        }

    def clean_expires_at(self) -> datetime | None:
        expires_at: datetime | None = self.cleaned_data["expires_at"]
        if expires_at and expires_at <= timezone.now() and "expires_at" in self.changed_data:
            raise forms.ValidationError("This time has passed.")
        return expires_at


@admin.register(Token)
class TokenAdmin(ModelAdmin):
    form = TokenForm
    empty_text = "A token lets a job, a tool or a script use the API."
    list_display = ["name", "role", "limited_to", "status", "created", "expires"]
    list_filter = ["role"]
    search_fields = ["name"]
    actions = ["revoke"]
    change_form_outer_before_template = "accounts/admin/token_secret.html"
    created = time_of("created_at", "created")
    expires = time_of("expires_at", "expires")

    @display(label={"Active": "success", "Expired": "warning", "Revoked": "danger"})
    def status(self, token: Token) -> str:
        if token.revoked_at:
            return "Revoked"
        return "Expired" if token.has_expired else "Active"

    @display()
    def limited_to(self, token: Token) -> str:
        limits = {"sources": token.sources, "names": token.names}
        text = "; ".join(f"{kind} {', '.join(patterns)}" for kind, patterns in limits.items() if patterns)
        return Truncator(text).chars(80)

    def get_readonly_fields(self, request: HttpRequest, obj: Token | None = None) -> list[str]:
        """Whoever was handed a secret must not gain another role by it later."""
        return ["role", "created_at"] if obj else []

    def save_model(self, request: HttpRequest, obj: Token, form: TokenForm, change: bool) -> None:
        if change:
            obj.save(update_fields=form.changed_data)  # a revocation made meanwhile stays
        else:
            secret = obj.generate_secret()
            obj.save()
            once.show_once(request, obj, {"secret": secret})

    def response_add(self, request: HttpRequest, obj: Token, post_url_continue: Any = None) -> HttpResponse:
        return once.to_page_of(obj)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **kwargs: Any) -> Any:
        if token := kwargs.get("obj"):
            context["once"] = once.take(request, token)
        return super().render_change_form(request, context, **kwargs)

    @action(description="Revoke selected API tokens", permissions=["change"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[Token]) -> None:
        for token in queryset.filter(revoked_at=None):
            token.revoked_at = timezone.now()
            token.save(update_fields=["revoked_at"])
            messages.success(request, f"“{token}” was revoked.")

    def get_custom_urls(self) -> Any:
        return [("<int:pk>/revoke/", "accounts_token_revoke", self.revoke_view)]

    @method_decorator(require_POST)
    def revoke_view(self, request: HttpRequest, pk: int, **_: Any) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        token = get_object_or_404(Token, pk=pk)
        self.revoke(request, Token.objects.filter(pk=pk))
        return once.to_page_of(token)
