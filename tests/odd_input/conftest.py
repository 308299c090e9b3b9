import socket

import pytest

from tests.support.configuration import tocsin  # noqa: F401
from tests.support.odd_input.scene import build_scene


@pytest.fixture
def only_our_receivers(monkeypatch, http_receiver, smtp_receiver):
    """Whatever a generated value names, nothing is looked up or reached but this test's two receivers."""
    ours = {("127.0.0.1", http_receiver.port), ("127.0.0.1", smtp_receiver.port)}
    look_up, connect = socket.getaddrinfo, socket.socket.connect

    def guarded_look_up(host, *arguments, **options):
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "This test looks up no names")
        return look_up(host, *arguments, **options)

    def guarded_connect(sock, address):
        if address not in ours:
            raise ConnectionRefusedError("This test reaches only its own receivers")
        return connect(sock, address)

    monkeypatch.setattr(socket, "getaddrinfo", guarded_look_up)
    monkeypatch.setattr(socket.socket, "connect", guarded_connect)


@pytest.fixture
def scene(tocsin, only_our_receivers, http_receiver, smtp_receiver):  # noqa: F811
    return build_scene(tocsin, http_receiver, smtp_receiver)
