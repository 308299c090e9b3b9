"""Whose fault a refusal of RCPT is. Servers keep their verdicts on the client and the sender until then."""

import re
from typing import NamedTuple

from channels.provider import Result

_CLOSING = 421
_LOGIN_NEEDED = 530
_TOO_MANY_RECIPIENTS = 552  # temporary in spite of its number, says RFC 5321
_QUOTED_ADDRESS = re.compile(r"(?<!\S)\S*@\S*")
# RFC 3463: X.1.7 and X.1.8 are about the sender's address, and X.7 is security or policy.
_ABOUT_US = re.compile(
    r"^[45]\.(1\.[78]|7\.\d+)\b|relay|rcpthosts|sender|client host|helo|authenticat", re.IGNORECASE
)
_ABOUT_RECIPIENT = re.compile(r"^[45]\.(1\.[1-6]|2\.\d+)\b|recipient address rejected", re.IGNORECASE)
_ABOUT_SERVER = re.compile(r"4\.[345]\.\d")


class MailRefusal(NamedTuple):
    result: Result
    about_address: bool


def read_refusal(code: int, text: str) -> MailRefusal:
    words = _QUOTED_ADDRESS.sub("", text)
    if code == _LOGIN_NEEDED:
        return MailRefusal(Result.DEAD, about_address=False)
    about_us = _ABOUT_US.search(words) and not _ABOUT_RECIPIENT.search(words)
    if code < 500 or code == _TOO_MANY_RECIPIENTS:
        about_server = code == _CLOSING or _ABOUT_SERVER.match(words)
        return MailRefusal(Result.RETRY, about_address=not (about_us or about_server))
    # A server that will not relay may still take mail for its own domains.
    return MailRefusal(Result.DEAD if about_us else Result.REJECTED, about_address=True)
