from typing import Any

from django.conf import settings
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from alerts.accounts.audit.trail import Action, record_for_user
from alerts.accounts.models import User
from alerts.web.accounts.forms import SignInForm
from alerts.web.accounts.views.door import door, let_in, onward
from alerts.web.pages.access import public


@public
@never_cache
@sensitive_post_parameters()
def sign_in(request: HttpRequest) -> HttpResponse:
    wanted = request.GET.get("next")
    if request.user.is_authenticated and request.method == "GET":
        return onward(wanted)
    if not settings.PASSWORDS:
        return door(request, "sign_in", "Sign in", sso=True)
    form = SignInForm(request, data=request.POST or None)
    if form.is_valid():
        return let_in(request, form.get_user(), wanted)
    # Only for a real user: what else is typed there may be a password.
    user = User.objects.filter(email=form.cleaned_data.get("username")).first() if form.is_bound else None
    # Attempts during a lockout are not counted, and would only flood the trail.
    if user and getattr(request, "axes_failures_since_start", None):
        record_for_user(Action.SIGN_IN_FAILED, user)
        if getattr(request, "axes_locked_out", False):
            record_for_user(Action.LOCKED_OUT, user)
    return door(request, "sign_in", "Sign in", form=form, sso=settings.SSO)


def locked_out(request: HttpRequest, *_: Any) -> HttpResponse:
    minutes = int(settings.AXES_COOLOFF_TIME.total_seconds() // 60)
    return door(request, "locked_out", "Too many wrong passwords", 429, minutes=minutes)


@public
@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    logout(request)
    return redirect(settings.LOGIN_URL)
