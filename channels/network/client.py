"""The guarded HTTP client.

Each request has a connection of its own. When a kept-alive connection breaks, nobody can tell whether the
receiver had read the request, so one would have to choose between a lost message and a repeated one.
It speaks HTTP over that one checked socket, so there is no redirect, cookie, proxy variable or netrc file.
"""

import http.client
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import timedelta
from ssl import SSLEOFError
from typing import Any
from urllib.parse import unquote

import orjson
from django.conf import settings
from urllib3 import HTTPResponse
from urllib3.connection import HTTPConnection
from urllib3.exceptions import HTTPError
from urllib3.util import Url, make_headers, parse_url

from channels.network.errors import NetworkError, explain
from channels.network.sockets import CONNECT_TIMEOUT, Deadline, connect

REPLY_LIMIT = 64 * 1024
_PORTS = {"http": 80, "https": 443}
_INVALID = "The URL or one of the headers is not valid"
_BROKEN = (OSError, http.client.HTTPException, HTTPError)


@dataclass(frozen=True, slots=True)
class Timeouts:
    connect: timedelta = CONNECT_TIMEOUT  # name lookup, TCP and TLS together
    read: timedelta = timedelta(seconds=12)  # from the request's first byte to the reply's last


DEFAULT_TIMEOUTS = Timeouts()


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]  # names in any letter case
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    @property
    def fields(self) -> dict[str, Any]:
        """The body if it is a JSON object, otherwise nothing."""
        try:
            parsed = orjson.loads(self.body)
        except orjson.JSONDecodeError:
            return {}
        return parsed if isinstance(parsed, dict) else {}


def request(
    method: str,
    url: str,
    *,
    body: bytes | None = None,
    headers: Mapping[str, str] | None = None,
    timeouts: Timeouts = DEFAULT_TIMEOUTS,
    reply_limit: int = REPLY_LIMIT,
    need_whole_reply: bool = True,
) -> Reply:
    """Returns the reply whatever its status, or raises `NetworkError`.

    A caller that goes by the status can do without the whole reply: a body that is too long or too slow
    is then returned as far as it was read.
    """
    try:
        target = parse_url(url)
    except ValueError:
        raise NetworkError(_INVALID) from None
    if target.scheme not in _PORTS or not target.host:
        raise NetworkError(_INVALID)

    host, port = target.host.strip("[]"), target.port or _PORTS[target.scheme]
    tls = target.scheme == "https"
    with connect(host, port, tls=tls, proxy=settings.OUTBOUND_PROXY, timeout=timeouts.connect) as checked:
        checked.deadline = Deadline(timeouts.read)
        connection = HTTPConnection(host, port)
        connection.sock, connection.auto_open, connection.response_class = checked, False, _FinalResponse
        try:
            _send(connection, method, target, body, headers or {})
            response = connection.getresponse()
        except _BROKEN as error:
            raise NetworkError(f"No answer from {host}: {explain(error)}", in_doubt=True) from None
        with closing(response):
            content, shortfall = _read(response, reply_limit)
    if shortfall and need_whole_reply:
        raise NetworkError(f"Could not read the answer from {host}: {shortfall}", in_doubt=True)
    return Reply(response.status, response.headers, content)


class _FinalResponse(http.client.HTTPResponse):
    """Of the interim answers, Python passes over only 100, and would take "102 Processing" for the last."""

    def begin(self) -> None:
        super().begin()
        while 102 <= self.status < 200:
            self.headers = None  # type: ignore[assignment]  # or it would not begin again
            super().begin()


def _send(
    connection: HTTPConnection, method: str, target: Url, body: bytes | None, given: Mapping[str, str]
) -> None:
    authority = target.host if target.port in (None, _PORTS[target.scheme or ""]) else target.netloc
    headers = {"Host": authority or "", "User-Agent": "Tocsin", "Connection": "close", **given}
    if target.auth and ":" in target.auth:
        login = make_headers(basic_auth=unquote(target.auth), basic_auth_encoding="utf-8")
        headers["Authorization"] = login["authorization"]
    last_of_each = dict({name.lower(): (name, value) for name, value in headers.items()}.values())
    try:
        # A receiver may answer and hang up before it has read everything.
        with suppress(BrokenPipeError, ConnectionResetError, SSLEOFError):
            connection.request(method, target.request_uri, body, last_of_each, preload_content=False)
    except ValueError:  # raised before the first byte leaves
        raise NetworkError(_INVALID) from None


def _read(response: HTTPResponse, limit: int) -> tuple[bytes, str]:
    """The body, and why it is not whole if it is not."""
    content = bytearray()
    try:
        for chunk in response.stream(32 * 1024, decode_content=True):
            content += chunk
            if len(content) > limit:
                return bytes(content[:limit]), f"it is longer than {limit:,} bytes"
    except _BROKEN as error:
        return bytes(content), explain(error)
    return bytes(content), ""
