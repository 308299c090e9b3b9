from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.decorators import method_decorator
from django.views.decorators.http import require_POST
from unfold.decorators import display

from alerts.accounts.administrators import is_last_administrator
from alerts.accounts.chat_ids import USER_IDS
from alerts.accounts.links import Purpose, lifetime_in_words, make_link, purpose_for
from alerts.accounts.mail import link_mailer, mail_server
from alerts.accounts.models import User
from alerts.routing.contacts.models import ContactMethod
from alerts.web.accounts.admin.named import NamedAdmin
from alerts.web.accounts.admin.user_form import UserForm
from channels.provider import Result
from deliveries.admin import once
from deliveries.admin.times import time_of
from deliveries.db.locks import administrators_lock


@admin.register(User)
class UserAdmin(NamedAdmin):
    form = UserForm
    list_display = ["email", "name", "access", "status", "signed_in"]
    list_filter = ["role", "is_active"]
    search_fields = ["email", "name"]
    fieldsets = [
        (None, {"fields": ["email", "name", "aliases", "timezone", "is_active"]}),
        ("Access", {"fields": ["role", "one_by_one", "granted"]}),
        ("Mentions", {"fields": USER_IDS}),
    ]
    conditional_fields = {"one_by_one": "role != 'admin'", "granted": "role != 'admin' && one_by_one"}
    change_form_outer_before_template = "accounts/admin/user_link.html"
    signed_in = time_of("last_login", "last sign-in")

    @display(description="role", ordering="role")
    def access(self, user: User) -> str:
        return user.get_role_display() + ("" if user.custom_permissions is None else ", own permissions")

    @display(label={"Active": "success"})
    def status(self, user: User) -> str:
        if not user.is_active:
            return "Inactive"
        return "Not signed in yet" if purpose_for(user) == Purpose.INVITATION else "Active"

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"timezone": getattr(request.user, "timezone", "UTC")}

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        return super().has_delete_permission(request) and not (obj and is_last_administrator(obj))

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        with _one_change_at_a_time(request):
            response = super().changeform_view(request, *args, **kwargs)
        # Mail is slow, so it goes only once the user is stored and the lock is free.
        if added := getattr(response, "added_user", None):
            self._send_link(request, added)
        return response

    def get_deleted_objects(self, objs: Sequence[User], request: HttpRequest) -> tuple[Any, ...]:
        """Django would list its own "log entries", which look like the audit trail and are not."""
        *_, forbidden, protected = super().get_deleted_objects(objs, request)
        counts = {"users": len(objs), "contact methods": ContactMethod.objects.filter(user__in=objs).count()}
        rows = [f"{user}. The audit trail keeps all that they did, under {user.email}." for user in objs]
        return rows, {what: count for what, count in counts.items() if count}, forbidden, protected

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        with _one_change_at_a_time(request):
            return super().delete_view(request, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: User, form: UserForm, change: bool) -> None:
        if not change:
            obj.set_unusable_password()
        obj.save()

    def response_add(self, request: HttpRequest, obj: User, post_url_continue: Any = None) -> Any:
        if "_popup" in request.POST or not obj.is_active or not settings.PASSWORDS:
            return super().response_add(request, obj, post_url_continue)
        response: Any = once.to_page_of(obj)
        response.added_user = obj
        return response

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **kwargs: Any) -> Any:
        context["passwords"] = settings.PASSWORDS
        if user := kwargs.get("obj"):
            context |= {
                "once": once.take(request, user),
                "invitation": purpose_for(user) == Purpose.INVITATION,
                "lifetime": lifetime_in_words(user),
            }
        return super().render_change_form(request, context, **kwargs)

    def get_custom_urls(self) -> Any:
        return [("<int:pk>/link/", "accounts_user_link", self.link_view)]

    @method_decorator(require_POST)
    def link_view(self, request: HttpRequest, pk: int, **_: Any) -> HttpResponse:
        if not (self.has_change_permission(request) and settings.PASSWORDS):
            raise PermissionDenied
        user = get_object_or_404(User, pk=pk, is_active=True)
        self._send_link(request, user)
        return once.to_page_of(user)

    @staticmethod
    def _send_link(request: HttpRequest, user: User) -> None:
        """By mail; failing that, the administrator is shown the link."""
        link, server = make_link(user), mail_server()
        outcome = link_mailer(user, link, server)() if server else None
        if outcome and outcome.result is Result.SENT:
            messages.success(request, f"The link was mailed to {user.email}. {outcome.reason}")
        else:
            why = f"The mail failed: {outcome.reason}." if outcome else "No mail server is set up for it."
            once.show_once(request, user, {"secret": link, "why": why})


@contextmanager
def _one_change_at_a_time(request: HttpRequest) -> Iterator[None]:
    """Keeps two administrators from stepping down at once, each counting on the other."""
    if request.method == "POST":
        with transaction.atomic(), administrators_lock():
            yield
    else:
        yield
