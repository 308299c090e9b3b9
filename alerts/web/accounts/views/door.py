"""What the pages outside sign-in share."""

from typing import Any

from django.conf import settings
from django.contrib import admin
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme

from alerts.accounts.models import User


def door(request: HttpRequest, template: str, title: str, status: int = 200, **context: Any) -> HttpResponse:
    theme = admin.site.each_context(request) | {"installation": settings.INSTALLATION_NAME}
    return render(request, f"accounts/{template}.html", {**theme, "title": title, **context}, status=status)


def notice(request: HttpRequest, title: str, text: str, status: int = 200) -> HttpResponse:
    return door(request, "notice", title, status, text=text)


def let_in(request: HttpRequest, user: User, wanted: str | None = None) -> HttpResponse:
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    return onward(wanted)


def onward(wanted: str | None) -> HttpResponse:
    """To the page that was asked for before signing in, if it is one of ours."""
    if wanted and url_has_allowed_host_and_scheme(wanted, allowed_hosts=None):
        return HttpResponseRedirect(wanted)
    return redirect(settings.LOGIN_REDIRECT_URL)
