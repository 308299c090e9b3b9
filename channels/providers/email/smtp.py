"""One SMTP conversation, step by step, since the same code means something else at each step."""

import smtplib
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from email.utils import parseaddr
from urllib.parse import urlsplit

from django.conf import settings as installation
from django.core.mail import EmailMessage
from django.core.mail.message import sanitize_address
from django.utils.encoding import force_str

from channels.network.addresses import literal_address
from channels.network.errors import NetworkError, explain
from channels.network.sockets import Deadline, TimedSocket, connect, start_tls
from channels.provider import Outcome, Result
from channels.providers.email import microsoft
from channels.providers.email.refusals import read_refusal
from channels.providers.email.settings import EmailSettings, Security
from channels.replies import quote, unreachable

_Answer = tuple[int, bytes | str]
_GOODBYE = timedelta(seconds=1)


class _RefusedError(Exception):
    def __init__(self, what: str, answer: _Answer, if_permanent: Result, about_address: bool = False) -> None:
        self.what, self.answer, self.about_address = what, answer, about_address
        self.result = if_permanent if answer[0] >= 500 else Result.RETRY


_FAULTS = (NetworkError, microsoft.NoTokenError, _RefusedError)


def deliver(mail: EmailMessage, server: EmailSettings, *, trusted: bool = False) -> Outcome:
    content = str(mail.body)
    try:
        sender, recipient = _bare(mail.from_email), _bare(mail.to[0])
        data = mail.message().as_bytes(linesep="\r\n")  # type: ignore[call-arg]
    except ValueError:
        reason = f"Mail cannot go from “{mail.from_email}” to “{mail.to[0]}”"
        return Outcome(Result.REJECTED, reason, content, about_address=True)
    try:
        with _Conversation(server, trusted, sender) as conversation:
            answer = conversation.submit(sender, recipient, data)
    except _FAULTS as fault:
        return _outcome(fault, server, content)
    return Outcome(Result.SENT, f"{server.host} answered {_quoted(answer, server)}", content)


def login_fault(server: EmailSettings) -> str:
    """What stops the installation's server from being used, if anything. No mail is sent."""
    try:
        with _Conversation(server, True, parseaddr(installation.DEFAULT_FROM_EMAIL)[1]) as conversation:
            conversation.open()
    except _FAULTS as fault:
        return _outcome(fault, server, "").reason
    return ""


def _outcome(
    fault: NetworkError | microsoft.NoTokenError | _RefusedError, server: EmailSettings, content: str
) -> Outcome:
    if isinstance(fault, NetworkError):
        return unreachable(fault, content)
    if isinstance(fault, microsoft.NoTokenError):
        return Outcome(fault.result, str(fault), content)
    reason = f"{server.host} refused {fault.what}: {_quoted(fault.answer, server)}"
    return Outcome(fault.result, reason, content, about_address=fault.about_address)


def _quoted(answer: _Answer, server: EmailSettings) -> str:
    code, text = answer
    return quote(f"{code} {force_str(text, errors='replace')}", server)


def _bare(address: str) -> str:
    bare = parseaddr(sanitize_address(address, "utf-8"))[1]
    if "@" not in bare:
        raise ValueError(address)
    return bare


def _own_name(sender: str) -> str:
    """For EHLO. Google's relay wants a domain, and smtplib would look one up with no timeout."""
    names = (socket.gethostname(), urlsplit(installation.BASE_URL).hostname, sender.rpartition("@")[2])
    domains = (
        name for name in names if name and "." in name and name.isascii() and not literal_address(name)
    )
    return installation.EMAIL_EHLO or next(domains, "[127.0.0.1]")


class _Conversation(smtplib.SMTP):
    sock: TimedSocket

    def __init__(self, server: EmailSettings, trusted: bool, sender: str) -> None:
        super().__init__(local_hostname=_own_name(sender))
        self._server = server
        self._mail_left = False
        self._kept_token = microsoft.kept_token(server)
        self._token = (self._kept_token or microsoft.new_token(server)) if server.tenant_id else ""
        self.sock = connect(
            server.host,
            server.port_or_default,
            tls=server.security == Security.TLS,
            starts_tls_later=server.security == Security.STARTTLS,
            trusted=trusted,
        )
        self.sock.deadline = Deadline(timedelta(seconds=installation.EMAIL_TIMEOUT))

    def __exit__(self, *_: object) -> None:
        # However the goodbye goes, the mail's fate is settled.
        if self.sock:
            self.sock.deadline = Deadline(_GOODBYE)
            with suppress(OSError):
                self.quit()
        self.close()

    def submit(self, sender: str, recipient: str, data: bytes) -> _Answer:
        self.open()
        with self._plain_errors():
            self._expect(f"the sender {sender}", self.mail(sender, self._body_options()), Result.DEAD)
            self._name_recipient(recipient)
            return self._expect("the mail", self._send_data(data), Result.BAD_PAYLOAD)

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except smtplib.SMTPResponseException as error:
            raise _RefusedError(
                "the conversation", (error.smtp_code, error.smtp_error), Result.DEAD
            ) from None
        except OSError as error:
            reason = f"No answer from {self._server.host}: {explain(error)}"
            raise NetworkError(reason, in_doubt=self._mail_left) from None

    def open(self) -> None:
        with self._plain_errors():
            self._expect("the connection", self.getreply(), Result.DEAD)
            self._greet()
            if self._server.security == Security.STARTTLS:
                self._expect("STARTTLS", self.docmd("STARTTLS"), Result.DEAD)
                # Whatever was read ahead came unencrypted, and goes with the old reader.
                if self.file:
                    self.file.close()
                self.sock, self.file = start_tls(self.sock, self._server.host), None
                self._greet()
            if self._token:
                # A kept token may have been withdrawn, and the next try fetches another.
                self._expect(
                    "the access token", self._show_token(), Result.RETRY if self._kept_token else Result.DEAD
                )
            elif self._server.username:
                self._expect("the login", self._log_in(), Result.DEAD)

    def _greet(self) -> None:
        """After a 421 the server hangs up, and smtplib's second try would lose its words."""
        answer = self.ehlo()
        what = f"the greeting as {self.local_hostname} (TOCSIN_EMAIL_EHLO)"
        self._expect(what, self.helo() if answer[0] >= 500 else answer, Result.DEAD)

    def _show_token(self) -> _Answer:
        bearer = self._server.encoded_bearer(self._token)
        code, text = self.docmd("AUTH XOAUTH2")  # a token is too long to share the line
        if code == 334:
            code, text = self.docmd(bearer)
        if code >= 500:
            microsoft.forget_token(self._server)
        words = force_str(text, errors="replace")
        return code, words.replace(bearer, "[secret]").replace(self._token, "[secret]")

    def _name_recipient(self, recipient: str) -> None:
        code, text = answer = self.rcpt(recipient)
        if not 200 <= code < 300:
            refusal = read_refusal(code, force_str(text, errors="replace"))
            raise _RefusedError(recipient, answer, refusal.result, refusal.about_address)

    def _log_in(self) -> _Answer:
        """smtplib's own login takes only ASCII, and repeats a wrong password once for each mechanism."""
        username, password, both = self._server.encoded_login()
        offered = self.esmtp_features.get("auth", "").upper().split()
        if "PLAIN" in offered:
            return self.docmd("AUTH PLAIN", both)
        if "LOGIN" not in offered:
            return 504, "It offers neither PLAIN nor LOGIN on this connection"
        answer = self.docmd("AUTH LOGIN")
        for line in (username, password):
            if answer[0] == 334:
                answer = self.docmd(line)
        return answer

    def _body_options(self) -> list[str]:
        return ["BODY=8BITMIME"] if self.has_extn("8bitmime") else []

    def _send_data(self, data: bytes) -> _Answer:
        self._mail_left = True
        try:
            return self.data(data)
        except smtplib.SMTPDataError as error:
            return error.smtp_code, error.smtp_error

    def _expect(self, what: str, answer: _Answer, if_permanent: Result) -> _Answer:
        if not 200 <= answer[0] < 300:
            raise _RefusedError(what, answer, if_permanent)
        return answer
