"""Which addresses a channel may reach. Whoever enters a URL must not get at the server's own network."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.conf import settings

from channels.network.errors import RefusedAddressError

Address = IPv4Address | IPv6Address

# IPv6 ranges whose last 32 bits are the IPv4 address really reached: mapped, and NAT64.
_CARRY_IPV4 = [ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96")]
_GLOBAL_IPV6 = ip_network("2000::/3")
# Azure serves its virtual machines' configuration from an address that looks public.
_AZURE_HOST_AGENT = ip_address("168.63.129.16")
_UNENCRYPTED = (
    "Unencrypted connections, such as plain http, are refused "
    "unless the address of {host} lies in TOCSIN_ALLOWED_NETWORKS"
)
_NOT_FOR_EVERYONE = (
    "Only someone who manages channels can enter a URL that is unencrypted or leads to a private address"
)
_public_only = ContextVar("public_only", default=False)


@contextmanager
def public_only(applies: bool) -> Iterator[None]:
    """Within it, TOCSIN_ALLOWED_NETWORKS allows nothing."""
    token = _public_only.set(applies)
    try:
        yield
    finally:
        _public_only.reset(token)


def literal_address(host: str) -> Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def check_address(host: str, address: Address, *, encrypted: bool) -> None:
    """Raises `RefusedAddressError` unless a connection to `host` may go to this address."""
    address = _reached(address)
    if _public_only.get() and not (encrypted and is_public(address)):
        raise RefusedAddressError(_NOT_FOR_EVERYONE)
    if any(address in network for network in settings.ALLOWED_NETWORKS):
        return
    if not is_public(address):
        target = host if host == str(address) else f"{host} ({address})"
        raise RefusedAddressError(
            f"{target} is not a public address. To reach it, add its network to TOCSIN_ALLOWED_NETWORKS"
        )
    if not encrypted:
        raise RefusedAddressError(_UNENCRYPTED.format(host=host))


def check_host(host: str, *, encrypted: bool) -> None:
    """Refuse early what can be told without a name lookup. Each connection is checked again."""
    if address := literal_address(host):
        check_address(host, address, encrypted=encrypted)
    elif not encrypted and not settings.ALLOWED_NETWORKS:
        raise RefusedAddressError(_UNENCRYPTED.format(host=host))


def _reached(address: Address) -> Address:
    return IPv4Address(address.packed[-4:]) if any(address in network for network in _CARRY_IPV4) else address


def is_public(address: Address) -> bool:
    address = _reached(address)
    if isinstance(address, IPv6Address) and (address not in _GLOBAL_IPV6 or address.sixtofour):
        return False
    return address.is_global and not address.is_multicast and address != _AZURE_HOST_AGENT
