"""Sockets that connect only to checked addresses, and whose every wait ends at one deadline.

An ordinary timeout starts again with each byte received, so a receiver that trickles would hold a thread
for as long as it liked.
"""

import socket
import ssl
import time
from concurrent.futures import Future
from datetime import timedelta
from functools import cache
from ipaddress import IPv6Address, ip_address
from threading import Lock, Thread
from typing import Any

import certifi

from channels.network.addresses import Address, check_address, literal_address
from channels.network.errors import NetworkError, RefusedAddressError, explain

CONNECT_TIMEOUT = timedelta(seconds=10)
_context_lock = Lock()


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
        self.settimeout(self.deadline.seconds_left())
        return super().send(*args)

    def sendall(self, *args: Any) -> None:
        self.settimeout(self.deadline.seconds_left())
        super().sendall(*args)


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
    timeout: timedelta = CONNECT_TIMEOUT,
) -> TimedSocket:
    """Raises `NetworkError`. Only a host from the installation's own settings may be `trusted`."""
    deadline = Deadline(timeout)
    try:
        addresses = _resolve(host, deadline)
        if not trusted:
            addresses = _permitted(host, addresses, encrypted=tls or starts_tls_later)
        connection = _connect_to_any(addresses, port, deadline)
    except (OSError, UnicodeError) as error:
        raise _unreachable(host, error) from None
    return start_tls(connection, host) if tls else connection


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
