"""Network failures in plain words. Libraries quote URLs in their errors, so their text is never passed on."""

import os
import socket
import ssl
from smtplib import SMTPServerDisconnected


class NetworkError(Exception):
    """Its text names at most the host, and is fit for the log."""

    def __init__(self, reason: str, *, in_doubt: bool = False) -> None:
        super().__init__(reason)
        self.in_doubt = in_doubt  # the request left, so it may have been acted on


class RefusedAddressError(NetworkError):
    """The installation's settings forbid the target, so trying again cannot help."""


def explain(error: BaseException) -> str:
    """What went wrong, as a clause to follow a colon."""
    match error:
        case TimeoutError():
            return "it timed out"
        case socket.gaierror() | UnicodeError():
            return "its name could not be resolved"
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted ({error.verify_message.rstrip('.')})"
        case ConnectionRefusedError():
            return "the connection was refused"
        case ConnectionError() | ssl.SSLEOFError():
            return "the connection was closed"
        case ssl.SSLError():
            return "TLS could not be agreed on (is this a TLS port?)"
        case OSError(errno=int(number)):
            return os.strerror(number).lower()
    cause = error.__cause__ or error.__context__
    if cause:
        return explain(cause)
    if isinstance(error, SMTPServerDisconnected):
        return "the connection was closed"
    return "its reply was incomplete or could not be understood"
