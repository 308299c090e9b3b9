"""The guarded HTTP client.

Each request has a connection of its own. When a kept-alive connection breaks, nobody can tell whether the
receiver had read the request, so one would have to choose between a lost message and a repeated one.
There is no `requests.Session` either, and so no redirect, cookie, proxy variable or netrc file.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import orjson
from requests import PreparedRequest, Response
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool
from urllib3.connection import HTTPConnection
from urllib3.exceptions import HTTPError
from urllib3.util import parse_url

from channels.network.errors import NetworkError, explain
from channels.network.sockets import CONNECT_TIMEOUT, Deadline, TimedSocket, connect

REPLY_LIMIT = 64 * 1024
_PORTS = {"http": 80, "https": 443}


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
    prepared = PreparedRequest()
    try:
        target = parse_url(url)
        default_port, host = _PORTS[target.scheme or ""], (target.host or "").strip("[]")
        authority = target.host if target.port in (None, default_port) else f"{target.host}:{target.port}"
        ours = {"Host": authority, "User-Agent": "Tocsin", "Connection": "close"}
        prepared.prepare(method, url, headers={**ours, **(headers or {})}, data=body)
    except (KeyError, ValueError):
        raise NetworkError("The URL or one of the headers is not valid") from None
    prepared.url = target.url  # requests rewrites escapes, which a signed URL may not survive

    tls = target.scheme == "https"
    with connect(host, target.port or default_port, tls=tls, timeout=timeouts.connect) as connection:
        connection.deadline = Deadline(timeouts.read)
        try:
            response = _GuardedAdapter(host, connection).send(prepared, stream=True)
        except (OSError, HTTPError) as error:
            raise NetworkError(f"No answer from {host}: {explain(error)}", in_doubt=True) from None
        with response:
            content, shortfall = _read(response, reply_limit)
    if shortfall and need_whole_reply:
        raise NetworkError(f"Could not read the answer from {host}: {shortfall}", in_doubt=True)
    return Reply(response.status_code, response.headers, content)


def _read(response: Response, limit: int) -> tuple[bytes, str]:
    """The body, and why it is not whole if it is not."""
    content = bytearray()
    try:
        for chunk in response.iter_content(32 * 1024):
            content += chunk
            if len(content) > limit:
                return bytes(content[:limit]), f"it is longer than {limit:,} bytes"
    except (OSError, HTTPError) as error:
        return bytes(content), explain(error)
    return bytes(content), ""


class _Connection(HTTPConnection):
    def __init__(self, *args: Any, checked: TimedSocket, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._checked = checked

    def connect(self) -> None:
        self.sock = self._checked


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection


class _GuardedAdapter(HTTPAdapter):
    """Speaks HTTP over a connection that `connect` has checked and secured, and can open no other."""

    def __init__(self, host: str, connection: TimedSocket) -> None:
        super().__init__()
        self._pool = _Pool(host, checked=connection)

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> HTTPConnectionPool:
        return self._pool

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """The handshake has verified the certificate already."""
