from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from alerts.accounts.own_quiet_hours import MAX_WINDOWS, own_windows, save_own_window
from alerts.accounts.roles import GRANTABLE, Permission
from alerts.web.accounts.forms import ChangePasswordForm, ProfileForm
from alerts.web.accounts.views.contact import methods_of
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.shell import render_page
from deliveries.forms import QuietHoursForm


@requires(Permission.READ)
def profile(request: HttpRequest) -> HttpResponse:
    """Two forms, each sent by a button that names it."""
    user, sent = user_of(request), request.POST.get("form")
    details = ProfileForm(request.POST if sent == "details" else None, instance=user)
    password = ChangePasswordForm(user, request.POST if sent == "password" else None)
    if details.is_valid():
        user.save(update_fields=details.changed_data)
        return _saved(request, "Your profile was saved.")
    if password.is_valid():
        user.set_password(password.cleaned_data["password"])
        user.save(update_fields=["password"])
        update_session_auth_hash(request, user)
        return _saved(request, "Your password was changed, and your other sessions have ended.")
    context = {
        "title": "Profile",
        "details": details,
        "password": password,
        "granted": [permission.label for permission in GRANTABLE if user.can(permission)],
        "windows": user.quiet_hours.all(),
        "own": list(own_windows(user)),
        **methods_of(user),
    }
    return render_page(request, "accounts/profile.html", context)


@requires(Permission.READ)
def quiet_hours(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    user = user_of(request)
    window = None if pk is None else get_object_or_404(own_windows(user), pk=pk)
    if window and "delete" in request.POST:
        window.delete()
        return _saved(request, "The quiet hours were deleted.")
    initial = {} if window else {"start": "22:00", "end": "07:00", "timezone": user.timezone}
    form = QuietHoursForm(request.POST or None, instance=window, initial=initial)
    if form.is_valid() and not window and own_windows(user).count() >= MAX_WINDOWS:
        form.add_error(None, f"You can have {MAX_WINDOWS} windows at most. Delete one first.")
    if form.is_valid():
        save_own_window(user, form.instance)
        return _saved(request, "Your quiet hours were saved.")
    context = {"form": form, "stored": form.instance, "person": user, "back": reverse("profile")}
    return render_page(request, "accounts/profile_form.html", {"title": "Your quiet hours", **context})


def _saved(request: HttpRequest, text: str) -> HttpResponse:
    messages.success(request, text)
    return redirect("profile")
