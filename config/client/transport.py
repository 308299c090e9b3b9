"""One HTTP request, through the environment's proxy and with its certificates."""

from __future__ import annotations

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

from config.client.protocol import Answer, request_head

if TYPE_CHECKING:
    from ssl import SSLContext

LOOPBACK = ("localhost", "127.0.0.1", "::1")
BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_LARGEST_WRITE = 256 * 1024


class Response(NamedTuple):
    status: int
    body: bytes
    location: str = ""

    @classmethod
    def of(cls, answer: Answer, most_bytes: int | None) -> Response:
        return cls(answer.status, answer.read(most_bytes), answer.headers.get("location", ""))


@contextmanager
def opened(
    method: str, url: str, headers: dict[str, str], body: bytes | None, seconds: float
) -> Iterator[Answer]:
    """The answer, with its body unread. Follows no redirect. May raise `OSError` or `ValueError`."""
    target = urlsplit(url)
    is_secure, host = target.scheme == "https", _host_of(target)
    port = target.port or (443 if is_secure else 80)
    bracketed = f"[{host}]" if ":" in host else host
    path = target._replace(scheme="", netloc="", fragment="").geturl()
    authority = f"{bracketed}:{port}" if target.port else bracketed
    headers = {"Host": authority, "User-Agent": "tocsin-client", "Connection": "close", **headers}
    headers |= {"Accept-Encoding": "identity"} | (
        {} if method == "GET" else {"Content-Length": str(len(body or b""))}
    )
    proxy = _proxy_for(target)
    if proxy and not is_secure:
        path, headers = f"http://{authority}{path}", headers | _credentials(proxy)
    head = request_head(method, path, headers)
    peer, peer_port = (_host_of(proxy), proxy.port or 80) if proxy else (host, port)
    with ExitStack() as stack:
        # As bytes, the name spares loading the IDNA codec.
        connection = stack.enter_context(socket.create_connection((peer.encode(), peer_port), seconds))  # type: ignore[arg-type]
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if proxy and is_secure:
            _tunnel(connection, f"{bracketed}:{port}", proxy)
        if is_secure:
            connection = stack.enter_context(_certificates().wrap_socket(connection, server_hostname=host))
        # A server that refuses a large body answers before it has read it all.
        with suppress(BrokenPipeError, ConnectionResetError):
            rest = memoryview(head + (body or b""))
            while rest:  # `sendall` would allow a long upload only the time of one write
                rest = rest[connection.send(rest[:_LARGEST_WRITE]) :]
        yield Answer(stack.enter_context(connection.makefile("rb")))


def _host_of(address: SplitResult) -> str:
    if not (host := address.hostname):
        raise ValueError("the address has no host")
    return host if host.isascii() else host.encode("idna").decode()


def _tunnel(connection: socket.socket, authority: str, proxy: SplitResult) -> None:
    connection.sendall(request_head("CONNECT", authority, {"Host": authority, **_credentials(proxy)}))
    with connection.makefile("rb") as stream:
        if (status := Answer(stream).status) >= 300:
            raise OSError(f"the proxy answered {status}")


def _certificates() -> SSLContext:
    return _trusting(next(filter(None, map(os.environ.get, BUNDLE_VARIABLES)), None))


@cache
def _trusting(bundle: str | None) -> SSLContext:
    import ssl

    if bundle:
        if not os.path.exists(bundle):  # noqa: PTH110
            raise OSError(f"there is no certificate bundle at {bundle}")
        if os.path.isdir(bundle):  # noqa: PTH112
            return ssl.create_default_context(capath=bundle)
        return ssl.create_default_context(cafile=bundle)
    context = ssl.create_default_context()
    with suppress(ImportError):  # some Pythons, as on macOS, come with no certificates
        import certifi

        context.load_verify_locations(certifi.where())
    return context


def _proxy_for(target: SplitResult) -> SplitResult | None:
    # Elsewhere than on Linux, the system's settings may name one.
    is_named = sys.platform != "linux" or any(name.lower().endswith("_proxy") for name in os.environ)
    if target.hostname in LOOPBACK or not is_named:
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    address = proxies.get(target.scheme) or proxies.get("all")
    if not address or proxy_bypass(target.netloc) or _is_among(str(target.hostname), proxies.get("no", "")):
        return None
    proxy = urlsplit(address if "://" in address else f"http://{address}")
    if proxy.scheme != "http" or not proxy.hostname:
        raise ValueError("the proxy's address must start with http://")
    return proxy


def _is_among(host: str, networks: str) -> bool:
    from ipaddress import ip_address, ip_network

    for network in networks.split(","):
        with suppress(ValueError):
            if ip_address(host) in ip_network(network.strip(), strict=False):
                return True
    return False


def _credentials(proxy: SplitResult) -> dict[str, str]:
    from base64 import b64encode

    if not proxy.username:
        return {}
    pair = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
    return {"Proxy-Authorization": f"Basic {b64encode(pair.encode()).decode()}"}
