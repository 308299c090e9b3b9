"""From what the identity provider says of a person to their user and role."""

from collections.abc import Mapping
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from alerts.accounts.administrators import administrators_lock, is_last_administrator
from alerts.accounts.models import User
from channels.text import clean

Claims = Mapping[str, Any]


class RefusedError(Exception):
    """Its text is shown to the person."""


def user_for(claims: Claims) -> User:
    """A person is known by their address the first time, and by the provider's own id from then on."""
    role = _role_of(claims)
    identity = {"provider": "oidc", "uid": f"{claims['sub']} {claims.get('iss', '')}"[:191]}
    with administrators_lock():
        known = SocialAccount.objects.filter(**identity).first()
        user: User = known.user if known else _by_address(claims, may_create=role is not None)
        if not user.is_active:
            raise RefusedError("Your account in Tocsin is switched off. Ask an administrator.")
        if role and role != user.role and not is_last_administrator(user):
            user.role, user.custom_permissions = role, None
        user.name = user.name or clean(str(claims.get("name") or ""))[:150]
        user.save()
        if not known:
            SocialAccount.objects.create(user=user, **identity)
    return user


def _role_of(claims: Claims) -> str | None:
    """The highest role of the person's groups, or None where roles are kept in Tocsin."""
    mapped: dict[str, list[str]] = settings.SSO_GROUPS
    if not any(mapped.values()):
        return None
    given = claims.get(settings.SSO_GROUPS_CLAIM)
    groups = given if isinstance(given, list) else [given]
    for role, names in mapped.items():
        if any(name in groups for name in names):
            return role
    raise RefusedError("You are in none of the groups that may use Tocsin. Ask an administrator.")


def _by_address(claims: Claims, may_create: bool) -> User:
    email = str(claims.get("email"))
    try:
        validate_email(email)
    except ValidationError:
        raise RefusedError("Your identity provider gave no email address for you.") from None
    if not email.rpartition("@")[0].isascii():  # lowered, a Kelvin sign would be someone else's k
        raise RefusedError(f"Tocsin cannot take the address {email}.")
    # Otherwise, typing a colleague's address at the provider would be a way into their account.
    if not (settings.SSO_TRUST_EMAIL or claims.get("email_verified") in (True, "true")):
        raise RefusedError(f"Your identity provider has not verified the address {email}.")
    if user := User.objects.filter(email=email.lower()).first():
        return user
    if not may_create:
        raise RefusedError(f"There is no user {email}. Ask an administrator to invite you.")
    user = User(email=email)
    user.set_unusable_password()
    return user
