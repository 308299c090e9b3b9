"""Mail that carries a password link. It stays out of the execution log, which viewers can read."""

from collections.abc import Callable
from functools import partial

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string

from alerts.accounts.links import Purpose, lifetime_in_words, purpose_for
from alerts.accounts.models import User
from alerts.accounts.roles import Permission
from channels.provider import Outcome
from channels.providers.email import deliver, sender_of
from channels.providers.email.settings import EmailSettings
from deliveries.mail_server import is_dead, mail_lender


def mail_server() -> EmailSettings | None:
    """The installation's, or else an Email channel's."""
    if settings.EMAIL_URL:
        return EmailSettings.model_validate({})
    # Whoever can edit a channel can point it at a server of their own, and read an administrator's link.
    users = User.objects.filter(custom_permissions__isnull=False)
    if any(user.can(Permission.MANAGE_NOTIFICATIONS) and not user.is_superuser for user in users):
        return None
    server = lender.settings if (lender := mail_lender()) and not is_dead(lender) else None
    return server if isinstance(server, EmailSettings) else None


def link_mailer(user: User, link: str, server: EmailSettings) -> Callable[[], Outcome]:
    """The sending, ready to be called on any thread."""
    name, lifetime = settings.INSTALLATION_NAME, lifetime_in_words(user)
    if purpose_for(user) == Purpose.INVITATION:
        subject, text = f"You are invited to {name}", f"{name} tells you when your data pipelines fail."
    else:
        subject, text = f"Reset your password for {name}", "If you did not ask for this, ignore it."
    text += f" The link lets you choose a password for {user.email}. It works once, within {lifetime}."
    mail = EmailMultiAlternatives(
        subject, f"{text}\n\n{link}\n", sender_of(server), headers={"Auto-Submitted": "auto-generated"}
    )
    mail.to = [user.email]
    page = render_to_string("accounts/mail.html", {"subject": subject, "text": text, "link": link})
    mail.attach_alternative(page, "text/html")
    return partial(deliver, mail, server)
