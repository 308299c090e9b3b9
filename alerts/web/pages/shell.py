"""Rendering a page inside the layout that it shares with the admin."""

from collections.abc import Mapping
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from alerts.accounts.models import User


def render_page(
    request: HttpRequest, template: str, context: Mapping[str, Any], status: int = 200
) -> HttpResponse:
    """For a template that extends `pages/base.html`. The context gives its `title`."""
    return render(request, template, {**admin.site.each_context(request), **context}, status=status)


def is_htmx(request: HttpRequest) -> bool:
    """Whether a part of a page was asked for. Going back in history asks for the whole."""
    return "HX-Request" in request.headers and "HX-History-Restore-Request" not in request.headers


def permissions(request: HttpRequest) -> dict[str, Any]:
    """A context processor, for `{% if can.acknowledge_alerts %}`."""
    user = getattr(request, "user", None)
    return {"can": {p.value: True for p in user.permissions} if isinstance(user, User) else {}}
