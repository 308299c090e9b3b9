"""An installation always keeps an administrator who can sign in."""

from django.conf import settings
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db.models import Q, QuerySet

from alerts.accounts.models import User
from alerts.accounts.roles import Role


def able_administrators() -> QuerySet[User]:
    """Those who can sign in. One who was only invited, or made by a configuration file, does not count."""
    no_password = Q(password__startswith=UNUSABLE_PASSWORD_PREFIX) | Q(password="")
    if not settings.PASSWORDS:
        no_password = Q()
    return User.objects.filter(role=Role.ADMIN, is_active=True).exclude(no_password, last_login=None)


def is_last_administrator(user: User) -> bool:
    return list(able_administrators().values_list("pk", flat=True)[:2]) == [user.pk]
