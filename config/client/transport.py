"""One HTTP request, through the environment's proxy and with its certificates."""

from __future__ import annotations

import os
import sys
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

if TYPE_CHECKING:
    from ssl import SSLContext

LOOPBACK = ("localhost", "127.0.0.1", "::1")
BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class Response(NamedTuple):
    status: int
    body: bytes
    location: str = ""


def send(
    method: str, url: str, headers: dict[str, str], body: bytes | None, seconds: float, most_bytes: int | None
) -> Response:
    """Follows no redirect. Raises `OSError` or `ValueError` if there is no answer."""
    target = urlsplit(url)
    if not target.hostname:
        raise ValueError("the address has no host")
    is_secure = target.scheme == "https"
    host, port = target.hostname, target.port or (443 if is_secure else 80)
    path = target._replace(scheme="", netloc="").geturl()
    proxy = _proxy_for(target)
    peer = (str(proxy.hostname), proxy.port or 80) if proxy else (host, port)
    try:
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
            # A server that refuses a large body answers before it has read it all.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request(method, path, body, {"User-Agent": "tocsin-client", **headers})
            with connection.getresponse() as answer:
                return Response(answer.status, answer.read(most_bytes), answer.getheader("Location", ""))
    except HTTPException as error:
        if isinstance(error, (OSError, ValueError)):
            raise
        raise OSError(f"no complete HTTP answer: {type(error).__name__}") from None


def _certificates() -> SSLContext:
    import ssl

    if bundle := next(filter(None, map(os.environ.get, BUNDLE_VARIABLES)), None):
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
