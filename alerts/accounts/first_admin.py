"""The one-time link that creates the first administrator."""

from datetime import timedelta

from django.conf import settings
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.core.signing import BadSignature, TimestampSigner

from alerts.accounts.models import User
from alerts.accounts.roles import Role

LINK_LIFETIME = timedelta(days=1)
_SALT = "first administrator"


def administrator_exists() -> bool:
    """One who can sign in: an administrator that a configuration file made has no password yet."""
    administrators = User.objects.filter(role=Role.ADMIN, is_active=True)
    return administrators.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exclude(password="").exists()


def setup_link() -> str:
    return f"{settings.BASE_URL}/setup/{TimestampSigner(salt=_SALT, sep='.').sign('admin')}/"


def opens_setup(secret: str) -> bool:
    try:
        TimestampSigner(salt=_SALT, sep=".").unsign(secret, max_age=LINK_LIFETIME)
    except BadSignature:
        return False
    return not administrator_exists()
