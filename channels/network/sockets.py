"""Sockets that connect only to checked addresses, and whose every wait ends at one deadline.

An ordinary timeout starts again with each byte received, so a receiver that trickles would hold a thread
for as long as it liked.
"""

import socket
import ssl
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from datetime import timedelta
from functools import cache
from http.client import HTTPException
from ipaddress import IPv6Address, ip_address
from threading import Lock, Thread
from typing import Any

import certifi

from channels.network.addresses import Address, check_address, is_public, literal_address
from channels.network.errors import NetworkError, RefusedAddressError, explain
from channels.network.proxy import OutboundProxy

CONNECT_TIMEOUT = timedelta(seconds=10)
# Behind a proxy, a question about an outside name may never be answered.
_BRIEF_LOOKUP = timedelta(seconds=3)
_BY_NAME = "add the name to TOCSIN_OUTBOUND_PROXY_HOSTS"
_context_lock = Lock()
_may_write: ContextVar[Callable[[], bool]] = ContextVar("may_write", default=lambda: True)


@contextmanager
def writing_only_while(allowed: Callable[[], bool]) -> Iterator[None]:
    """Within it, a socket asks before every write, since a frozen process may lose its lease at any time."""
    token = _may_write.set(allowed)
    try:
        yield
    finally:
        _may_write.reset(token)


class Deadline:
    def __init__(self, allowance: timedelta) -> None:
        self._end = time.monotonic() + allowance.total_seconds()

    def seconds_left(self) -> float:
        left = self._end - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return left


class TimedSocket(socket.socket):
    deadline: Deadline

    def recv_into(self, *args: Any, **kwargs: Any) -> int:
        self.settimeout(self.deadline.seconds_left())
        return super().recv_into(*args, **kwargs)

    def send(self, *args: Any) -> int:
        self._prepare_to_write()
        return super().send(*args)

    def sendall(self, *args: Any) -> None:
        self._prepare_to_write()
        super().sendall(*args)

    def _prepare_to_write(self) -> None:
        if not _may_write.get()():
            raise TimeoutError
        self.settimeout(self.deadline.seconds_left())


class _TimedTlsSocket(TimedSocket, ssl.SSLSocket):
    pass


@cache
def tls_context() -> ssl.SSLContext:
    """Trusts the system's authorities (or SSL_CERT_FILE) and certifi's. Slow to build, so there is one."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    context.sslsocket_class = _TimedTlsSocket
    return context


def connect(
    host: str,
    port: int,
    *,
    tls: bool,
    starts_tls_later: bool = False,
    trusted: bool = False,
    proxy: OutboundProxy | None = None,
    timeout: timedelta = CONNECT_TIMEOUT,
) -> TimedSocket:
    """Raises `NetworkError`. Only a host from the installation's own settings may be `trusted`."""
    deadline = Deadline(timeout)
    try:
        if proxy:
            connection = _connect_behind(proxy, host, port, deadline, encrypted=tls)
        else:
            addresses = _resolve(host, deadline)
            if not trusted:
                addresses = _permitted(host, addresses, encrypted=tls or starts_tls_later)
            connection = _connect_to_any(addresses, port, deadline)
    except (OSError, UnicodeError) as error:
        raise _unreachable(host, error) from None
    return start_tls(connection, host) if tls else connection


def is_inside(host: str) -> bool:
    """Whether it is on a private network, to which an outbound proxy does not lead."""
    return not all(map(is_public, _resolve_if_known(host)))


def permitted_addresses(host: str, *, encrypted: bool) -> list[Address]:
    """For a library that opens its own sockets: give it these, and not the name. Raises `NetworkError`."""
    try:
        return _permitted(host, _resolve(host, Deadline(CONNECT_TIMEOUT)), encrypted=encrypted)
    except (OSError, UnicodeError) as error:
        raise _unreachable(host, error) from None


def start_tls(connection: TimedSocket, host: str) -> TimedSocket:
    """Takes the connection over, with its deadline. Raises `NetworkError`."""
    with _context_lock:  # or each thread of the first burst would build a context of its own
        context = tls_context()
    try:
        with connection:
            connection.settimeout(connection.deadline.seconds_left())
            secured = context.wrap_socket(connection, server_hostname=host.rstrip("."))
    except OSError as error:
        raise _unreachable(host, error) from None
    assert isinstance(secured, TimedSocket)
    secured.deadline = connection.deadline
    return secured


def _connect_behind(
    proxy: OutboundProxy, host: str, port: int, deadline: Deadline, *, encrypted: bool
) -> TimedSocket:
    """The proxy gets a checked address. A name that it looked up by itself could lead anywhere."""
    by_name = encrypted and proxy.takes_name(host)
    try:
        found = _resolve_if_known(host) if by_name else _resolve(host, deadline)
    except OSError as error:
        advice = f". If only the proxy can look it up, {_BY_NAME}" if encrypted else ""
        raise NetworkError(f"{_unreachable(host, error)}{advice}") from None
    permitted = found and _permitted(host, found, encrypted=encrypted)
    if inside := [address for address in permitted if not is_public(address)]:
        return _connect_to_any(inside, port, deadline)
    if by_name and permitted == found:
        return _tunnel(proxy, host, host, port, deadline)
    address = min(permitted, key=lambda address: address.version)  # many proxies have no IPv6
    return _tunnel(proxy, host, str(address), port, deadline)


def _tunnel(proxy: OutboundProxy, host: str, target: str, port: int, deadline: Deadline) -> TimedSocket:
    with ExitStack() as unless_open:
        try:
            connection = _connect_to_any(_resolve(proxy.host, deadline), proxy.port, deadline)
            status = proxy.ask_for_tunnel(unless_open.enter_context(connection), target, port)
        except (OSError, UnicodeError, HTTPException) as error:
            raise _unreachable(f"{host} through the proxy {proxy.host}", error) from None
        if 200 <= status < 300:
            unless_open.pop_all()
            return connection
    reason = f"Could not connect to {host}: the proxy {proxy.host} answered {status}"
    if status in (401, 407):
        reason += ". Check the login in TOCSIN_OUTBOUND_PROXY"
    elif status == 403 and target != host:
        reason += f". If it allows only names, {_BY_NAME}"
    raise NetworkError(reason)


def _resolve_if_known(host: str) -> list[Address]:
    try:
        return _resolve(host, Deadline(_BRIEF_LOOKUP))
    except (OSError, UnicodeError):
        return []


def _unreachable(host: str, error: Exception) -> NetworkError:
    return NetworkError(f"Could not connect to {host}: {explain(error)}")


def _resolve(host: str, deadline: Deadline) -> list[Address]:
    if address := literal_address(host):
        return [address]
    found: Future[list[Address]] = Future()

    def look_up() -> None:
        try:
            records = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
            found.set_result([ip_address(record[4][0]) for record in records])
        except (OSError, UnicodeError) as error:
            found.set_exception(error)

    # The system's resolver takes no timeout, so it gets a thread that can be left behind.
    Thread(target=look_up, name="resolver", daemon=True).start()
    return found.result(deadline.seconds_left())


def _permitted(host: str, addresses: list[Address], *, encrypted: bool) -> list[Address]:
    permitted, refusals = [], []
    for address in addresses:
        try:
            check_address(host, address, encrypted=encrypted)
        except RefusedAddressError as refusal:
            refusals.append(refusal)
        else:
            permitted.append(address)
    if not permitted:
        raise refusals[0]
    return permitted


def _connect_to_any(addresses: list[Address], port: int, deadline: Deadline) -> TimedSocket:
    *preferred, last = addresses
    for address in preferred:
        try:
            # Half of what is left, so that an address that swallows packets leaves time for the next.
            return _connect_to(address, port, deadline, share=0.5)
        except OSError:
            continue
    return _connect_to(last, port, deadline, share=1)


def _connect_to(address: Address, port: int, deadline: Deadline, share: float) -> TimedSocket:
    """Takes an address and no name, so that a second lookup cannot swap in one that was not checked."""
    connection = TimedSocket(socket.AF_INET6 if isinstance(address, IPv6Address) else socket.AF_INET)
    connection.deadline = deadline
    try:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        connection.settimeout(deadline.seconds_left() * share)
        connection.connect((str(address), port))
    except OSError:
        connection.close()
        raise
    return connection
