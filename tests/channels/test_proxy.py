"""Leaving by a real proxy. Loopback plays the outside world, by a faked resolver or a faked verdict."""

import socket

import pytest
import requests

from channels.network import client
from channels.network.errors import NetworkError, RefusedAddressError
from channels.network.proxy import OutboundProxy
from channels.network.sessions import on_company_network
from tests.support.programs import free_port
from tests.support.receivers import HttpReceiver
from tests.support.tinyproxy import tinyproxy

pytestmark = pytest.mark.usefixtures("trusted_certificate")


@pytest.fixture
def site():
    with HttpReceiver(tls=True) as receiver:
        receiver.named = f"https://localhost:{receiver.port}/hook"
        yield receiver


@pytest.fixture
def proxy(site, tmp_path, settings, request):
    with tinyproxy(tmp_path, site.port, **getattr(request, "param", {})) as running:
        settings.OUTBOUND_PROXY, settings.ALLOWED_NETWORKS = OutboundProxy.from_url(running.url), []
        yield running


def resolve_localhost(monkeypatch, *addresses):
    real = socket.getaddrinfo

    def look_up(host, *args, **options):
        if host != "localhost":
            return real(host, *args, **options)
        if not addresses:
            raise socket.gaierror
        return [(0, 0, 0, "", (address, 0)) for address in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)


@pytest.fixture
def outside(monkeypatch):
    """127.0.0.1 counts as public, and the rest of loopback as private."""
    resolve_localhost(monkeypatch, "127.0.0.1")
    for module in ("addresses", "sockets"):
        monkeypatch.setattr(f"channels.network.{module}.is_public", lambda found: str(found) == "127.0.0.1")


def hand_over(settings, *names):
    settings.OUTBOUND_PROXY = OutboundProxy.from_url(settings.OUTBOUND_PROXY.url, names)


def test_the_proxy_gets_the_checked_address_and_the_receiver_its_name(site, proxy, outside):
    assert client.request("POST", site.named, body=b"{}").ok
    [received] = site.requests
    assert (proxy.asked_for(), received.headers["Host"]) == (["127.0.0.1"], f"localhost:{site.port}")
    assert "Proxy-Authorization" not in received.headers


@pytest.mark.parametrize("proxy", [{"allowed": ["localhost"]}], indirect=True)
def test_a_proxy_that_allows_only_names_gets_the_listed_ones(site, proxy, outside, settings):
    with pytest.raises(NetworkError, match=r"answered 403.*TOCSIN_OUTBOUND_PROXY_HOSTS") as refused:
        client.request("GET", site.named)
    assert not refused.value.in_doubt
    hand_over(settings, "Local*")
    assert client.request("GET", site.named).ok


def test_a_name_that_cannot_be_checked_leaves_only_if_listed_and_encrypted(
    site, proxy, settings, monkeypatch
):
    resolve_localhost(monkeypatch)
    with pytest.raises(NetworkError, match=r"could not be resolved.*TOCSIN_OUTBOUND_PROXY_HOSTS"):
        client.request("GET", site.named)
    hand_over(settings, "localhost")
    with pytest.raises(NetworkError, match="could not be resolved"):
        client.request("GET", site.named.replace("https", "http"))
    assert client.request("GET", site.named).ok
    assert proxy.asked_for() == ["localhost"]


@pytest.mark.parametrize("names", [(), ("*",)])
def test_a_private_address_is_refused_before_the_proxy_hears_of_it(site, proxy, settings, names):
    hand_over(settings, *names)
    for url in (site.named, site.url()):
        with pytest.raises(RefusedAddressError):
            client.request("GET", url)
    assert (proxy.asked_for(), site.requests) == ([], [])


def test_a_listed_name_with_a_private_address_too_is_not_handed_over(
    site, proxy, outside, settings, monkeypatch
):
    resolve_localhost(monkeypatch, "127.0.0.2", "127.0.0.1")
    hand_over(settings, "*")
    assert client.request("GET", site.named).ok
    assert proxy.asked_for() == ["127.0.0.1"]


def test_an_allowed_private_network_is_reached_directly(site, settings):
    settings.OUTBOUND_PROXY = OutboundProxy.from_url(f"http://127.0.0.1:{free_port()}")
    assert client.request("GET", site.url()).ok
    with on_company_network(requests.Session()) as session:
        assert session.get(site.url(), timeout=30).ok


def test_the_proxys_own_faults_are_named_without_its_password(site, proxy, outside, settings):
    wrong, absent = proxy.url.replace("s3cr3t", "wr0ng"), f"http://127.0.0.1:{free_port()}"
    for url, words in ((wrong, "Check the login"), (absent, "proxy 127.0.0.1: the connection was refused")):
        settings.OUTBOUND_PROXY = OutboundProxy.from_url(url)
        with pytest.raises(NetworkError, match=words) as fault:
            client.request("GET", site.named)
        assert "wr0ng" not in f"{fault.value} {settings.OUTBOUND_PROXY}"


def test_single_sign_ons_session_uses_the_proxy_and_the_private_authority(site, proxy, outside, monkeypatch):
    with on_company_network(requests.Session()) as session:
        assert session.get(site.named, timeout=30).ok
    assert proxy.asked_for() == ["localhost"]
    monkeypatch.delenv("SSL_CERT_FILE")
    with on_company_network(requests.Session()) as session, pytest.raises(requests.exceptions.SSLError):
        session.get(site.named, timeout=30)


def test_only_a_well_formed_name_is_handed_over():
    proxy = OutboundProxy.from_url("http://127.0.0.1:3128", ("*.example.com",))
    hosts = ("a.example.com", "example.com.test", "a b.example.com", "a\r\nb.example.com")
    assert list(filter(proxy.takes_name, hosts)) == ["a.example.com"]
