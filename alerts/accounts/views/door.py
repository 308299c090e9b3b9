"""What the pages outside sign-in share."""

from typing import Any

from django.conf import settings
from django.contrib import admin
from django.contrib.auth import login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from alerts.accounts.models import User


def door(request: HttpRequest, template: str, title: str, status: int = 200, **context: Any) -> HttpResponse:
    theme = admin.site.each_context(request) | {"installation": settings.INSTALLATION_NAME}
    return render(request, f"accounts/{template}.html", {**theme, "title": title, **context}, status=status)


def notice(request: HttpRequest, title: str, text: str, status: int = 200) -> HttpResponse:
    return door(request, "notice", title, status, text=text)


def let_in(request: HttpRequest, user: User) -> HttpResponse:
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    return redirect(settings.LOGIN_REDIRECT_URL)
