"""Each view states who may open it, in its `required_permission`."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.views.decorators.cache import never_cache

from alerts.accounts.models import User
from alerts.accounts.roles import Permission

View = TypeVar("View", bound=Callable[..., HttpResponseBase])


def requires(permission: Permission) -> Callable[[View], View]:
    """Visitors are sent to sign in, and users who lack the permission get the 403 page."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            demand(request, permission)
            return view(request, *args, **kwargs)

        guarded.required_permission = permission  # type: ignore[attr-defined]
        return cast(View, never_cache(login_required(guarded)))

    return decorate


def public(view: View) -> View:
    """State that anyone may open this view."""
    view.required_permission = None  # type: ignore[attr-defined]
    return view


def demand(request: HttpRequest, permission: Permission) -> None:
    """For a view whose POST, or one part of it, needs more than the page does."""
    if not user_of(request).can(permission):
        raise PermissionDenied(f"This needs the permission {permission.label}.")


def user_of(request: HttpRequest) -> User:
    assert isinstance(request.user, User), "the view lacks @requires"
    return request.user
