"""The one-time link that creates the first administrator."""

from datetime import timedelta

from django.conf import settings
from django.core.signing import BadSignature, TimestampSigner

from alerts.accounts.administrators import able_administrators
from alerts.accounts.models import User
from alerts.accounts.roles import Role
from deliveries.db.locks import administrators_lock

LINK_LIFETIME = timedelta(days=1)
_SALT = "first administrator"


def administrator_exists() -> bool:
    return able_administrators().exists()


def setup_link() -> str:
    return f"{settings.BASE_URL}/setup/{TimestampSigner(salt=_SALT, sep='.').sign('admin')}/"


def opens_setup(secret: str) -> bool:
    try:
        TimestampSigner(salt=_SALT, sep=".").unsign(secret, max_age=LINK_LIFETIME)
    except BadSignature:
        return False
    return not administrator_exists()


def create_first_administrator(email: str, name: str, timezone: str, password: str | None) -> User | None:
    """None if someone else was quicker. A user who already has this address becomes the administrator."""
    with administrators_lock():
        if administrator_exists():
            return None
        user = User.objects.filter(email=email.lower()).first() or User(email=email)
        user.name, user.timezone = name or user.name, timezone
        user.role, user.is_active = Role.ADMIN, True
        user.set_password(password)
        user.save()
    return user
