"""Asking for a password link, and using one."""

import logging
from collections.abc import Callable
from datetime import timedelta
from threading import Thread

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from alerts.accounts.audit.actor import acting_as
from alerts.accounts.audit.trail import Action
from alerts.accounts.links import Purpose, link_holder, make_link, purpose_for
from alerts.accounts.mail import link_mailer, mail_server
from alerts.accounts.models import AuditEntry, User
from alerts.accounts.proxies import client_address
from alerts.web.accounts.forms import AddressForm, NewPassword, WelcomeForm
from alerts.web.accounts.views.door import door, let_in, notice
from alerts.web.pages.access import public
from channels.provider import Outcome, Result
from deliveries.db.locks import password_links_lock

logger = logging.getLogger(__name__)
# So that a stranger cannot fill someone's mailbox.
BETWEEN_RESETS = timedelta(minutes=5)


@public
@never_cache
def forgot_password(request: HttpRequest) -> HttpResponse:
    if not settings.PASSWORDS:
        return _no_passwords(request)
    title = "Reset your password"
    if (server := mail_server()) is None:
        return notice(request, title, "This installation sends no mail. Ask an administrator for a link.")
    form = AddressForm(request.POST or None)
    if not form.is_valid():
        return door(request, "forgot_password", title, form=form)
    email = form.cleaned_data["email"]
    with password_links_lock():
        user = User.objects.filter(email=email.lower(), is_active=True).first()
        link = make_link(user) if user and _may_reset(user) else None
    if user and link:
        # Apart from the request, whose duration would tell which addresses have an account.
        Thread(target=_send, args=[link_mailer(user, link, server)], daemon=True).start()
    return notice(request, "Check your mail", f"If {email} has a password here, a link is on its way.")


def _may_reset(user: User) -> bool:
    if settings.SSO and not user.has_password:
        return False  # a password would let them in after the identity provider has stopped doing so
    recent = AuditEntry.objects.filter(timestamp__gt=timezone.now() - BETWEEN_RESETS)
    return not recent.filter(action=Action.LINK_MADE, object_id=user.pk).exists()


def _send(mailer: Callable[[], Outcome]) -> None:
    if (outcome := mailer()).result is not Result.SENT:
        logger.warning("A password link was not sent: %s", outcome.reason)


@public
@never_cache
def set_password(request: HttpRequest, pk: int, secret: str) -> HttpResponse:
    if not settings.PASSWORDS:
        return _no_passwords(request)
    if (user := link_holder(pk, secret)) is None:
        return _dead_link(request)
    form: NewPassword
    if purpose_for(user) == Purpose.INVITATION:
        form = WelcomeForm(request.POST or None, initial={"name": user.name, "timezone": user.timezone})
        title = f"Welcome to {settings.INSTALLATION_NAME}"
    else:
        form, title = NewPassword(request.POST or None), "Choose a new password"
    if not form.is_valid():
        return door(request, "set_password", title, form=form, email=user.email)
    with password_links_lock(), acting_as(user.email, client_address(request)):
        if (user := link_holder(pk, secret)) is None:
            return _dead_link(request)
        user.name = form.cleaned_data.get("name", user.name)
        user.timezone = form.cleaned_data.get("timezone", user.timezone)
        user.set_password(form.cleaned_data["password"])
        user.save()
    return let_in(request, user)


def _no_passwords(request: HttpRequest) -> HttpResponse:
    return notice(request, "Passwords are turned off", "Everyone uses single sign-on here.", status=404)


def _dead_link(request: HttpRequest) -> HttpResponse:
    text = "It has been used, or it is too old. Reset your password from the sign-in page to get a new one."
    return notice(request, "This link no longer works", text, status=404)
