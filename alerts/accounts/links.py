"""Links with which a user sets a password: an invitation, or a reset."""

from datetime import timedelta

from django.core.signing import BadSignature, TimestampSigner
from django.db.models import TextChoices
from django.utils import timezone
from django.utils.timesince import timeuntil

from alerts.accounts.audit.trail import Action, record_for_user
from alerts.accounts.models import User
from alerts.common.absolute_urls import absolute_url


class Purpose(TextChoices):
    INVITATION = "invitation"
    RESET = "reset"


LIFETIMES = {Purpose.INVITATION: timedelta(days=7), Purpose.RESET: timedelta(hours=2)}


def purpose_for(user: User) -> Purpose:
    return Purpose.RESET if user.last_login or user.has_password else Purpose.INVITATION


def lifetime_in_words(user: User) -> str:
    now = timezone.now()
    return timeuntil(now + LIFETIMES[purpose_for(user)], now).replace("\xa0", " ")


def make_link(user: User) -> str:
    record_for_user(Action.LINK_MADE, user)
    secret = _signer(user).sign(purpose_for(user))
    return absolute_url("set_password", user.pk, secret)


def link_holder(pk: int, secret: str) -> User | None:
    """The user for whom this link still works."""
    if user := User.objects.filter(pk=pk, is_active=True).first():
        try:
            _signer(user).unsign(secret, max_age=LIFETIMES[purpose_for(user)])
        except BadSignature:
            return None
    return user


def _signer(user: User) -> TimestampSigner:
    # Using a link changes the password, and so ends every link made before. So does signing in.
    salt = f"link {user.pk} {user.email} {user.password} {user.last_login}{user.access_salt}"
    return TimestampSigner(salt=salt, sep=".")
