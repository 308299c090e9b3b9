"""The installation's outbound proxy, and how it is asked for a tunnel."""

import http.client
import re
import socket
from contextlib import closing
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Self
from urllib.parse import unquote, urlsplit

from urllib3.util import make_headers


@dataclass(frozen=True)
class OutboundProxy:
    url: str = field(repr=False)
    host: str
    port: int
    login: str = field(repr=False)
    names: tuple[str, ...]  # patterns of the hosts that it may look up by itself

    @classmethod
    def from_url(cls, url: str, names: tuple[str, ...] = ()) -> Self:
        """Raises ValueError."""
        parts = urlsplit(url)
        if not parts.hostname or parts.path.strip("/"):
            raise ValueError("not a proxy's URL")
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}" if parts.username else ""
        return cls(url, parts.hostname, parts.port or 80, login, names)

    def takes_name(self, host: str) -> bool:
        if not re.fullmatch(r"[\w.-]+", host, re.ASCII):  # it would be written into the request
            return False
        return any(fnmatchcase(host.lower().rstrip("."), name.lower()) for name in self.names)

    def ask_for_tunnel(self, connection: socket.socket, target: str, port: int) -> int:
        """The status of its answer. After a 200, the connection leads to the target."""
        authority = f"[{target}]:{port}" if ":" in target else f"{target}:{port}"
        lines = [f"CONNECT {authority} HTTP/1.1", f"Host: {authority}", "User-Agent: Tocsin"]
        if self.login:
            header = make_headers(proxy_basic_auth=self.login, proxy_basic_auth_encoding="utf-8")
            lines.append(f"Proxy-Authorization: {header['proxy-authorization']}")
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        with closing(http.client.HTTPResponse(connection, method="CONNECT")) as answer:
            answer.begin()
            return answer.status
