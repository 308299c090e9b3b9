"""Who is acting now. Whatever they change is put down to them, however deep in the code that happens."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from alerts.accounts.proxies import client_address
from alerts.common.middleware import Handler, middleware


class Actor(NamedTuple):
    name: str  # an email address, "token NAME" or "command NAME"
    address: str | None = None


_TOCSIN = Actor("Tocsin")
current_actor: ContextVar[Actor] = ContextVar("actor", default=_TOCSIN)


@contextmanager
def acting_as(name: str, address: str | None = None) -> Iterator[None]:
    before = current_actor.set(Actor(name, address))
    try:
        yield
    finally:
        current_actor.reset(before)


@middleware
def signed_in_actor(get_response: Handler, request: HttpRequest) -> HttpResponse:
    """Middleware. Token requests pass none, and name their actor when the token is checked."""
    user = request.user if settings.SESSION_COOKIE_NAME in request.COOKIES else None
    with acting_as(getattr(user, "email", "a visitor"), client_address(request)):
        return get_response(request)
