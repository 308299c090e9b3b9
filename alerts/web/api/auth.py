import time
from datetime import timedelta
from functools import lru_cache

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone
from ninja.errors import HttpError
from ninja.security import HttpBearer

from alerts.accounts.audit.actor import Actor, current_actor
from alerts.accounts.models import Token
from alerts.accounts.proxies import client_address
from alerts.accounts.rate_limits import PerMinute
from alerts.accounts.roles import Permission, Role
from alerts.facts.catalog.reporter import Reporter
from deliveries.db.sql import writing

# A busy reporter's token is read once in this time, which is also how long a revoked one lives on.
TOKEN_MEMORY = timedelta(seconds=2)
# A key of `request.META`. No header can set it, since theirs all start with HTTP_.
FROM_THIS_MACHINE = "tocsin.from_this_machine"
_by_token = PerMinute()


class TooFastError(HttpError):
    def __init__(self, wait: int) -> None:
        super().__init__(429, f"A token may make {settings.API_RATE_LIMIT:,} requests a minute")
        self.wait = wait


class Requires(HttpBearer):
    """Every route states the permission that its token needs."""

    def __init__(self, permission: Permission) -> None:
        self.permission = permission
        super().__init__()

    def __call__(self, request: HttpRequest) -> Token | None:
        if request.META.get(FROM_THIS_MACHINE) is True:  # a command, which has the database itself
            return Token(role=Role.ADMIN)
        return super().__call__(request)

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        if found := working_token(token):
            if not found.can(self.permission):
                raise HttpError(403, f"A {found.role} token lacks the permission {self.permission.label}")
            admit(request, found)
        return found


def working_token(secret: str) -> Token | None:
    """None for a secret that is nobody's. One that has ended is refused."""
    try:
        found = _remembered(Token.digest_of(secret), time.monotonic() // TOKEN_MEMORY.total_seconds())
    except Token.DoesNotExist:
        return None
    if found.revoked_at or found.has_expired:
        raise HttpError(401, f"This token has {'been revoked' if found.revoked_at else 'expired'}")
    return found


def admit(request: HttpRequest, token: Token) -> None:
    """Count the request against the token's limit, and act in its name."""
    if wait := _by_token.wait(token.digest, settings.API_RATE_LIMIT):
        raise TooFastError(wait)
    if token.first_used_at is None:  # the Connect page waits for this
        token.first_used_at = timezone.now()
        with writing():
            Token.objects.filter(pk=token.pk, first_used_at=None).update(first_used_at=token.first_used_at)
    # The `acting_as` around every request undoes this.
    current_actor.set(Actor(f"token {token.name}", client_address(request)))


@lru_cache(maxsize=1024)
def _remembered(digest: str, _period: float) -> Token:
    return Token.objects.get(digest=digest)


def token_of(request: HttpRequest) -> Token:
    token: Token = request.auth  # type: ignore[attr-defined]
    return token


def reporter_of(request: HttpRequest) -> Reporter:
    return reporter_for(token_of(request))


def reporter_for(token: Token) -> Reporter:
    return Reporter(token.name, current_actor.get().address, tuple(token.sources), tuple(token.names))
