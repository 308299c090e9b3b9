from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache

from alerts.accounts.first_admin import administrator_exists, create_first_administrator, opens_setup
from alerts.accounts.models import User
from alerts.accounts.roles import Role
from alerts.web.accounts.forms import FirstAdministratorForm
from alerts.web.accounts.views.door import door, let_in, notice
from alerts.web.pages.access import public


@public
@never_cache
def setup(request: HttpRequest, secret: str) -> HttpResponse:
    if not opens_setup(secret):
        return _dead_link(request)
    configured = User.objects.filter(role=Role.ADMIN, is_active=True).values("email", "name", "timezone")
    form = FirstAdministratorForm(request.POST or None, initial=configured.first())
    if not form.is_valid():
        return door(request, "setup", "Create the first administrator", form=form)
    given = form.cleaned_data
    user = create_first_administrator(given["email"], given["name"], given["timezone"], given.get("password"))
    if user is None:
        return _dead_link(request)
    return let_in(request, user) if settings.PASSWORDS else redirect("sign_in")


def _dead_link(request: HttpRequest) -> HttpResponse:
    if administrator_exists():
        text = "This installation already has an administrator, who can invite you."
    else:
        text = "It is incomplete, or over a day old. On the server, “tocsin setup_link” prints a new one."
    return notice(request, "This link no longer works", text, status=404)
