"""Following long work on a server, whose answer comes a line at a time."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from urllib.parse import urlsplit

from config.client.failure import NO_ACCESS, REFUSED, CommandFailedError
from config.client.remote.terminal import JSON_LINES, OwnTerminal
from config.client.server import LONGEST_REPLY, Server
from config.client.transport import Response, _certificates, _credentials, _proxy_for


def follow(
    server: Server,
    route: str,
    if_cut_short: str,
    zipped: bytes = b"",
    query: Mapping[str, object] | None = None,
) -> None:
    """Print what the work says. Raises `CommandFailedError` unless it is known to have ended well."""
    with OwnTerminal() as terminal:
        try:
            ending = _Followed(server, terminal).call("POST", route, zipped, query)
        except KeyboardInterrupt:
            raise CommandFailedError(f"Interrupted. {if_cut_short}", REFUSED) from None
    if ending is None:
        raise CommandFailedError(f"The connection to {server.address} was lost. {if_cut_short}", NO_ACCESS)
    if ending["exit"]:
        raise CommandFailedError(ending["error"], ending["exit"])


class _Followed(Server):
    """To `call`, the answer is its last line, or null if that never came. The others are printed."""

    def __init__(self, server: Server, terminal: OwnTerminal) -> None:
        super().__init__(server.address, server.token)
        self._terminal = terminal

    def exchange(
        self,
        method: str,
        path: str,
        body: bytes | None,
        headers: dict[str, str],
        timeout: timedelta,
        most_bytes: int | None,
    ) -> Response:
        # So that an unreachable server is named as for any command, and what fails below was cut short.
        super().exchange("GET", "/healthz", None, {}, timeout, LONGEST_REPLY)
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Encoding": "gzip" if body else "identity",
        }
        try:
            with _answer_to(method, self.address + path, headers, body, timeout.total_seconds()) as answer:
                if answer.status != 200 or answer.getheader("Content-Type") != JSON_LINES:
                    return Response(
                        answer.status, answer.read(LONGEST_REPLY), answer.getheader("Location", "")
                    )
                return Response(answer.status, self._last_line(answer))
        except (OSError, ValueError, HTTPException):
            return Response(200, b"null")

    def _last_line(self, answer: HTTPResponse) -> bytes:
        for line in answer:
            event = json.loads(line)
            if "exit" in event:
                return line
            if "out" in event:
                self._terminal.out(event["out"])
            elif "err" in event:
                self._terminal.err(event["err"])
            elif "progress" in event:
                self._terminal.progress(event["progress"], event["share"])
        return b"null"


@contextmanager
def _answer_to(
    method: str, url: str, headers: dict[str, str], body: bytes | None, seconds: float
) -> Iterator[HTTPResponse]:
    """As `transport.send`, with the answer still unread."""
    target = urlsplit(url)
    is_secure = target.scheme == "https"
    host, port = str(target.hostname), target.port or (443 if is_secure else 80)
    path = target._replace(scheme="", netloc="").geturl()
    proxy = _proxy_for(target)
    peer = (str(proxy.hostname), proxy.port or 80) if proxy else (host, port)
    connection = (
        HTTPSConnection(*peer, timeout=seconds, context=_certificates())
        if is_secure
        else HTTPConnection(*peer, timeout=seconds)
    )
    if proxy and is_secure:
        connection.set_tunnel(host.encode("idna").decode(), port, _credentials(proxy))
    elif proxy:
        path, headers = url, {**headers, **_credentials(proxy)}
    with closing(connection):
        with suppress(BrokenPipeError, ConnectionResetError):
            connection.request(method, path, body, {"User-Agent": "tocsin-client", **headers})
        with connection.getresponse() as answer:
            yield answer
