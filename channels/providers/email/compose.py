"""A message as a mail: text, HTML and, when they cannot hold every alert, the whole list as CSV."""

from email.encoders import encode_base64
from email.header import Header
from email.mime.nonmultipart import MIMENonMultipart
from email.utils import format_datetime, parseaddr
from hashlib import sha256

from django.core.mail import EmailMessage, EmailMultiAlternatives

from channels.digest import fit
from channels.message import Message
from channels.providers.email.page import MailPage
from channels.providers.email.tables import TABLES, table_for

_PLAIN_ENTRIES = 20
_PLAIN_LENGTH = 10_000


def compose(message: Message, sender: str) -> EmailMessage:
    mail = EmailMultiAlternatives(from_email=sender, headers=_headers(message, sender))
    mail.to = [message.address]
    if message.plain:
        digest = fit(
            message, lambda digest: len(digest.as_text()) <= _PLAIN_LENGTH, most=_PLAIN_ENTRIES, fold=False
        )
    else:
        page = MailPage(message)
        digest = page.digest
        mail.attach_alternative(page.html, "text/html")
        if digest.more or digest.shortened:
            _attach_whole_list(mail, message)
    mail.subject, mail.body = _literal(digest.subject), digest.as_text()
    return mail


def _literal(subject: str) -> str:
    """Mail programs decode whatever looks like an encoded word, so such a subject is itself encoded."""
    return Header(subject, "utf-8").encode(linesep="") if "=?" in subject else subject


def _headers(message: Message, sender: str) -> dict[str, str]:
    # The same on every attempt, so that a mailbox shows a mail once even if it was sent twice.
    identity = sha256(f"{message.installation_id} {message.id} {message.address}".encode()).hexdigest()[:32]
    domain = parseaddr(sender)[1].rpartition("@")[2]
    return {
        "Message-ID": f"<{identity}@{domain if domain and domain.isascii() else 'tocsin.invalid'}>",
        "Date": format_datetime(message.created_at),
        "Auto-Submitted": "auto-generated",
        "X-Auto-Response-Suppress": "All",
    }


def _attach_whole_list(mail: EmailMessage, message: Message) -> None:
    for table in TABLES:
        if items := [item for item in message.items if table_for(item) is table]:
            # Django and Apprise both switch to quoted-printable, which is slow and triples accented text.
            attachment = MIMENonMultipart("text", "csv", charset="utf-8")
            attachment.set_payload(table.as_csv(items, message.timezone).encode())
            encode_base64(attachment)
            attachment.add_header("Content-Disposition", "attachment", filename=table.filename)
            mail.attach(attachment)
