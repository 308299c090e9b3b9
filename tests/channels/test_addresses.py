"""The address guard. Only loopback is ever connected to; other addresses are judged without a socket."""

import socket
from ipaddress import ip_address, ip_network

import pytest

from channels.network import client
from channels.network.addresses import check_address
from channels.network.errors import RefusedAddressError

INNER = [
    *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"),
    *("224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff0e::1"),
    *("::ffff:127.0.0.1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"),
]
PUBLIC = ["93.184.215.14", "2606:2800:21f:cb07::1", "::ffff:93.184.215.14", "64:ff9b::93.184.215.14"]


@pytest.fixture
def resolver(monkeypatch):
    """Each lookup gives the next of the listed answers."""
    answers = []

    def getaddrinfo(*args, **kwargs):
        return [(None, None, None, "", (address, 0)) for address in answers.pop(0)]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return answers


@pytest.mark.parametrize("address", INNER)
def test_inner_addresses_are_refused_by_default(address, settings):
    settings.ALLOWED_NETWORKS = []
    with pytest.raises(RefusedAddressError, match="TOCSIN_ALLOWED_NETWORKS"):
        check_address("hooks.example.com", ip_address(address), encrypted=True)


@pytest.mark.parametrize("address", PUBLIC)
def test_public_addresses_are_reached_only_with_encryption(address):
    check_address("hooks.example.com", ip_address(address), encrypted=True)
    with pytest.raises(RefusedAddressError, match=r"plain http.*TOCSIN_ALLOWED_NETWORKS"):
        check_address("hooks.example.com", ip_address(address), encrypted=False)


@pytest.mark.parametrize("address", ["10.1.2.3", "::ffff:10.1.2.3"])
def test_an_allowed_network_opens_its_own_addresses_and_no_others(address, settings):
    settings.ALLOWED_NETWORKS = [ip_network("10.1.0.0/16")]
    check_address("inner", ip_address(address), encrypted=False)
    with pytest.raises(RefusedAddressError):
        check_address("inner", ip_address(address) + 2**16, encrypted=True)


@pytest.mark.parametrize("host", ["localhost", "127.1", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_however_it_is_spelled(host, http_receiver, settings):
    settings.ALLOWED_NETWORKS = []
    with pytest.raises(RefusedAddressError):
        client.request("POST", f"https://{host}:{http_receiver.port}/")


def test_the_address_that_was_checked_is_the_one_connected_to(resolver, http_receiver, settings):
    settings.ALLOWED_NETWORKS = [ip_network("127.0.0.1/32")]
    resolver += [["127.0.0.1"], ["127.0.0.2"]]
    url = f"http://hooks.test:{http_receiver.port}/"

    assert client.request("POST", url).ok
    with pytest.raises(RefusedAddressError, match=r"hooks.test \(127.0.0.2\)"):
        client.request("POST", url)
    [request] = http_receiver.requests
    assert request.headers["Host"] == f"hooks.test:{http_receiver.port}"


def test_refused_and_unreachable_addresses_of_a_name_are_passed_over(resolver, http_receiver):
    resolver.append(["::1", "127.0.0.2", "127.0.0.1"])
    assert client.request("POST", f"http://hooks.test:{http_receiver.port}/").ok
