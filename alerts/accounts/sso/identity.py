"""From what the identity provider says of a person to their user and role."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from alerts.accounts.administrators import is_last_administrator
from alerts.accounts.audit.trail import Action, record_for_user
from alerts.accounts.models import User
from alerts.accounts.roles import Role
from channels.text import clean
from deliveries.db.locks import administrators_lock

Claims = Mapping[str, Any]


class SignOnRefusedError(Exception):
    """Its text is shown to the person."""


def user_for(claims: Claims) -> User:
    """A person is known by their address the first time, and by the provider's own id from then on."""
    identity = {"provider": "oidc", "uid": f"{claims['sub']} {claims.get('iss', '')}"[:191]}
    role = _role_of(claims)
    if role is None and any(settings.SSO_GROUPS.values()):
        with administrators_lock(), suppress(SignOnRefusedError):  # a stranger has no access to end
            known = SocialAccount.objects.filter(**identity).first()
            _end_access(known.user if known else _by_address(claims, may_create=False))
        raise SignOnRefusedError("You are in none of the groups that may use Tocsin. Ask an administrator.")
    with administrators_lock():
        known = SocialAccount.objects.filter(**identity).first()
        user: User = known.user if known else _by_address(claims, may_create=role is not None)
        if role and user.refused_by_sso:
            user.is_active = True
        if not user.is_active:
            raise SignOnRefusedError("Your account in Tocsin is switched off. Ask an administrator.")
        if role and role != user.role and not is_last_administrator(user):
            user.role, user.custom_permissions = role, None
        user.name = user.name or clean(str(claims.get("name") or ""))[:150]
        user.save()
        if not known:
            SocialAccount.objects.create(user=user, **identity)
    return user


def _end_access(user: User) -> None:
    record_for_user(Action.SIGN_ON_REFUSED, user)
    user.end_sessions()
    # The last administrator's password is the way back in if the provider stops sending groups.
    if not (user.has_password and is_last_administrator(user)):
        user.refused_by_sso |= user.is_active
        user.is_active, user.role, user.custom_permissions = False, Role.VIEWER, None
        if user.has_usable_password():  # a configuration file that still lists them reactivates them
            user.set_unusable_password()
    user.save()


def _role_of(claims: Claims) -> str | None:
    """The highest role of the person's groups."""
    mapped: dict[str, list[str]] = settings.SSO_GROUPS
    given = claims.get(settings.SSO_GROUPS_CLAIM)
    groups = given if isinstance(given, list) else [given]
    return next((role for role, names in mapped.items() if any(name in groups for name in names)), None)


def _by_address(claims: Claims, may_create: bool) -> User:
    email = str(claims.get("email"))
    try:
        validate_email(email)
    except ValidationError:
        raise SignOnRefusedError("Your identity provider gave no email address for you.") from None
    if not email.rpartition("@")[0].isascii():  # lowered, a Kelvin sign would be someone else's k
        raise SignOnRefusedError(f"Tocsin cannot take the address {email}.")
    # Otherwise, typing a colleague's address at the provider would be a way into their account.
    if not (settings.SSO_TRUST_EMAIL or claims.get("email_verified") in (True, "true")):
        raise SignOnRefusedError(f"Your identity provider has not verified the address {email}.")
    if user := User.objects.filter(email=email.lower()).first():
        return user
    if not may_create:
        raise SignOnRefusedError(f"There is no user {email}. Ask an administrator to invite you.")
    user = User(email=email)
    user.set_unusable_password()
    return user
