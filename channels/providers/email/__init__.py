"""Email, one mail per recipient, so that each address has its own fate and its own row in the log."""

from urllib.parse import parse_qsl, urlsplit

from django.conf import settings as installation
from django.core.mail import EmailMessage, get_connection
from environ import Env

from channels.message import Message
from channels.provider import Outcome, Preview, Provider, Result
from channels.providers.email import smtp
from channels.providers.email.compose import compose
from channels.providers.email.page import MailPage
from channels.providers.email.settings import EmailSettings, Security

# Its CSV file keeps a mail of this many alerts under the 10 MB that strict servers take.
ALERTS_PER_MAIL = 20_000


class EmailProvider(Provider[EmailSettings]):
    key = "email"
    label = "Email"
    description = "A table of failures for each recipient, in their own time zone."
    setup_steps = (
        "To use the installation's mail server (EMAIL_URL), leave the host empty.",
        "For a server of the channel's own, copy the SMTP settings from your mail provider. "
        "Many want an app password in place of the account's.",
        "For Microsoft 365, register an application with the permission SMTP.SendAsApp. Enter the mailbox "
        "as the username, the client secret as the password, and the tenant and client IDs.",
        "Recipients are picked for each workflow, when you attach this channel to it.",
    )
    settings_class = EmailSettings
    needs_address = True
    shows_html = True
    parallel = 4

    def items_per_message(self, settings: EmailSettings) -> int:
        return ALERTS_PER_MAIL

    def previews(self, message: Message) -> list[Preview]:
        page = MailPage(message)
        return [Preview(self.label, page=page.html, source=page.digest.as_text())]

    def send(self, settings: EmailSettings, message: Message) -> Outcome:
        return deliver(compose(message, sender_of(settings)), settings)


def sender_of(settings: EmailSettings) -> str:
    return settings.from_address or installation.DEFAULT_FROM_EMAIL


def deliver(mail: EmailMessage, settings: EmailSettings) -> Outcome:
    if settings.host:
        return smtp.deliver(mail, settings)
    if installation.EMAIL_URL:
        return _deliver_through_installation(mail)
    reason = "No mail server is set up. Give this channel one, or set EMAIL_URL for the installation"
    return Outcome(Result.DEAD, reason, str(mail.body))


def _deliver_through_installation(mail: EmailMessage) -> Outcome:
    config = Env.email_url_config(installation.EMAIL_URL)
    if config["EMAIL_BACKEND"] != Env.EMAIL_SCHEMES["smtp"]:
        return _hand_to_backend(mail, config["EMAIL_BACKEND"], config["EMAIL_FILE_PATH"])
    return smtp.deliver(mail, installation_server(), trusted=True)


def installation_server() -> EmailSettings:
    url = urlsplit(installation.EMAIL_URL)
    config, options = Env.email_url_config(installation.EMAIL_URL), dict(parse_qsl(url.query))
    security = Security.NONE
    # django-environ takes smtps:// for STARTTLS, which can be meant only on a port that starts in plain text.
    if config.get("EMAIL_USE_SSL") or (url.scheme == "smtps" and url.port not in (25, 587)):
        security = Security.TLS
    elif config.get("EMAIL_USE_TLS"):
        security = Security.STARTTLS
    return EmailSettings.model_construct(
        host=config["EMAIL_HOST"] or "localhost",
        port=config["EMAIL_PORT"],
        security=security,
        username=config["EMAIL_HOST_USER"] or "",
        password=config["EMAIL_HOST_PASSWORD"] or "",
        tenant_id=options.get("tenant_id", ""),
        client_id=options.get("client_id", ""),
    )


def _hand_to_backend(mail: EmailMessage, backend: str, folder: str) -> Outcome:
    """EMAIL_URL may name the console or a folder, for trying Tocsin out."""
    scheme = installation.EMAIL_URL.partition(":")[0]
    get_connection(backend, file_path=folder).send_messages([mail])
    return Outcome(
        Result.SENT, f"Handed to {scheme}, as EMAIL_URL says, and not to a mail server", str(mail.body)
    )


provider = EmailProvider()
