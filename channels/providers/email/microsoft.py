"""Access tokens for Microsoft 365, by the client credentials grant, which needs nobody to sign in."""

import time
from typing import NamedTuple
from urllib import parse

from channels.network import client
from channels.network.errors import NetworkError
from channels.posting import FORM_HEADERS
from channels.provider import Result
from channels.providers.email.settings import EmailSettings
from channels.replies import describe, quote, usual_result

AUTHORITY = "https://login.microsoftonline.com"
_SCOPE = "https://outlook.office365.com/.default"
_RENEW_BEFORE = 300  # seconds


class NoTokenError(Exception):
    def __init__(self, reason: str, result: Result) -> None:
        super().__init__(reason)
        self.result = result


class AccessToken(NamedTuple):
    text: str
    renew_at: float


# Without a lock: at worst a few threads each fetch one, and none waits for another's slow request.
_tokens: dict[tuple[str, str, str], AccessToken] = {}


def kept_token(server: EmailSettings) -> str | None:
    token = _tokens.get(_application(server))
    return token.text if token and time.time() < token.renew_at else None


def forget_token(server: EmailSettings) -> None:
    _tokens.pop(_application(server), None)


def new_token(server: EmailSettings) -> str:
    """Raises `NoTokenError` or `NetworkError`."""
    form = {
        "grant_type": "client_credentials",
        "client_id": server.client_id,
        "client_secret": server.password,
        "scope": _SCOPE,
    }
    asked_at = time.time()
    url = f"{AUTHORITY}/{parse.quote(server.tenant_id, safe='')}/oauth2/v2.0/token"
    try:
        reply = client.request("POST", url, body=parse.urlencode(form).encode(), headers=FORM_HEADERS)
    except NetworkError as error:
        error.in_doubt = False  # the mail itself has not left
        raise
    match reply.fields:
        case {"access_token": str(text), "expires_in": int(seconds)} if reply.ok:
            _tokens[_application(server)] = AccessToken(text, asked_at + seconds - _RENEW_BEFORE)
            return text
        case _ if reply.ok:
            words = "its answer could not be understood"  # not quoted, as it may hold a token
        case {"error_description": str(description)}:
            words = quote(description, server)
        case _:
            words = describe(reply, server)
    passing = reply.ok or usual_result(reply.status) is Result.RETRY
    raise NoTokenError(f"Microsoft gave no access token: {words}", Result.RETRY if passing else Result.DEAD)


def _application(server: EmailSettings) -> tuple[str, str, str]:
    return server.tenant_id, server.client_id, server.password
