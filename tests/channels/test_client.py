import gzip
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest

from channels.network import client
from channels.network.client import Timeouts
from channels.network.errors import NetworkError
from channels.network.sockets import tls_context
from tests.support.certificates import server_context
from tests.support.receivers import Answer, HttpReceiver

BRIEF = timedelta(milliseconds=150)


@pytest.fixture(params=["http", "https"])
def receiver(request):
    if tls := request.param == "https":
        request.getfixturevalue("trusted_certificate")
        tls_context()
    with HttpReceiver(tls=tls) as receiver:
        yield receiver


def failure_of(*args, **kwargs):
    with pytest.raises(NetworkError) as caught:
        client.request(*args, **kwargs)
    return caught.value


def test_a_request_and_its_reply_pass_whole(receiver):
    receiver.answer("/in", status=201, body={"rows": "é" * 500_000}, headers={"X-Left": "3"})
    reply = client.request(
        "POST", receiver.url("/in"), body=b"x" * 2**20, headers={"X-Key": "k"}, reply_limit=2**22
    )

    assert (reply.status, reply.headers["x-left"], reply.fields) == (201, "3", {"rows": "é" * 500_000})
    [request] = receiver.requests
    assert (request.body, request.headers["X-Key"]) == (b"x" * 2**20, "k")


@pytest.mark.parametrize("answer", [Answer(hang=True), Answer(trickle="headers"), Answer(trickle="body")])
def test_a_silent_or_trickling_receiver_is_given_up_on(answer, receiver):
    receiver.answer("/", answer)
    error = failure_of("POST", receiver.url(), timeouts=Timeouts(read=BRIEF))

    assert str(error).endswith("127.0.0.1: it timed out")
    assert error.in_doubt


def test_a_receiver_that_does_not_read_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        error = failure_of("POST", url, body=bytes(2**25), timeouts=Timeouts(read=BRIEF))
    assert "timed out" in str(error)


def test_a_stalled_handshake_is_given_up_on_and_leaves_no_doubt():
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        error = failure_of(
            "POST", f"https://127.0.0.1:{deaf.getsockname()[1]}/", timeouts=Timeouts(connect=BRIEF)
        )
    assert (str(error), error.in_doubt) == ("Could not connect to 127.0.0.1: it timed out", False)


def test_a_stalled_name_lookup_is_given_up_on(monkeypatch):
    finished = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: finished.wait() and [])
    error = failure_of("POST", "https://hooks.test/secret", timeouts=Timeouts(connect=BRIEF))
    finished.set()
    assert str(error) == "Could not connect to hooks.test: it timed out"


def test_an_unknown_name_is_said_plainly(monkeypatch):
    def no_such_name(*args, **kwargs):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", no_such_name)
    error = failure_of("POST", "https://hooks.test/secret")
    assert str(error) == "Could not connect to hooks.test: its name could not be resolved"


@pytest.mark.parametrize(
    "answer",
    [
        Answer(body=bytes(2000)),
        Answer(body=gzip.compress(bytes(10**7)), headers={"Content-Encoding": "gzip"}),
    ],
    ids=["plain", "compressed"],
)
def test_a_reply_is_capped(answer, http_receiver):
    http_receiver.answer("/", answer)

    assert "longer than 1,000 bytes" in str(failure_of("GET", http_receiver.url(), reply_limit=1000))
    reply = client.request("POST", http_receiver.url(), reply_limit=1000, need_whole_reply=False)
    assert (reply.status, reply.body) == (200, bytes(1000))


def test_a_status_counts_even_if_the_connection_breaks_within_the_body(http_receiver):
    http_receiver.answer("/", headers={"Content-Length": 500})

    assert client.request("POST", http_receiver.url(), need_whole_reply=False).ok
    assert "incomplete" in str(failure_of("GET", http_receiver.url()))


def test_an_untrusted_certificate_is_refused():
    with HttpReceiver(tls=True) as receiver:
        error = failure_of("POST", receiver.url())
    assert "its certificate is not trusted" in str(error)
    assert not receiver.requests


def test_a_certificate_for_another_host_is_refused(trusted_certificate, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: [(0, 0, 0, "", ("127.0.0.1", 0))])
    with HttpReceiver(tls=True) as receiver:
        assert "mismatch" in str(failure_of("POST", f"https://hooks.test:{receiver.port}/"))


def test_proxies_and_logins_in_the_environment_are_ignored(http_receiver, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login ana password hunter2")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with HttpReceiver() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url())
        monkeypatch.setenv("no_proxy", "")
        client.request("GET", http_receiver.url())

    assert not proxy.requests
    assert "Authorization" not in http_receiver.requests[0].headers


def test_a_login_in_the_url_becomes_basic_authentication(http_receiver):
    client.request("GET", http_receiver.url().replace("//", "//ana:p%40ss@"))
    assert http_receiver.requests[0].headers["Authorization"] == "Basic YW5hOnBAc3M="


@pytest.mark.parametrize(
    ("url", "headers"),
    [
        ("ftp://127.0.0.1/s3cr3t", {}),
        ("http:///s3cr3t", {}),
        ("http://127.0.0.1:s3cr3t/", {}),
        ("{receiver}", {"X-Key": "s3cr3t\r\nX-Other: 1"}),
        ("{receiver}", {"X-Key": "s3cr3t ☃"}),
    ],
)
def test_a_malformed_request_is_refused_without_being_quoted(url, headers, http_receiver):
    error = failure_of("GET", url.format(receiver=http_receiver.url()), headers=headers)
    assert str(error) == "The URL or one of the headers is not valid"
    assert not error.in_doubt
    assert not http_receiver.requests


def test_no_connection_is_kept_to_go_stale(http_receiver):
    client.request("POST", http_receiver.url())
    assert http_receiver.requests[0].headers["Connection"] == "close"


def test_a_burst_builds_one_tls_context(trusted_certificate):
    with HttpReceiver(tls=True) as receiver, ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda _: client.request("POST", receiver.url()).ok, range(8)))
    assert tls_context.cache_info().misses == 1


def test_many_threads_each_get_their_own_answer(receiver):
    for number in range(64):
        receiver.answer(f"/{number}", body=str(number))
    with ThreadPoolExecutor(32) as pool:
        replies = pool.map(lambda number: client.request("POST", receiver.url(f"/{number}")), range(64))

    assert [reply.text for reply in replies] == [str(number) for number in range(64)]
    assert len(receiver.requests) == 64


@contextmanager
def answering_at_once(answer, tls=False):
    """The URL of a receiver that answers with these bytes and hangs up, having read only the headers."""

    def serve():
        connection, _ = server.accept()
        if tls:
            connection = server_context().wrap_socket(connection, server_side=True)
        with connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            connection.recv(4096)
            connection.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.getsockname()[1]}/"


def test_a_reply_that_is_both_compressed_and_chunked_is_unpacked():
    packed = gzip.compress(b'{"ok": true}')
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
    with answering_at_once(b"%b%x\r\n%b\r\n0\r\n\r\n" % (head, len(packed), packed)) as url:
        assert client.request("GET", url).fields == {"ok": True}


@pytest.mark.parametrize("status", [100, 102, 103])
def test_interim_answers_are_passed_over(status):
    interim = b"HTTP/1.1 %d Soon\r\nLink: </style.css>\r\n\r\n" % status
    with answering_at_once(interim * 2 + b"HTTP/1.1 201 Created\r\nContent-Length: 2\r\n\r\nok") as url:
        reply = client.request("POST", url)
    assert (reply.status, reply.text, dict(reply.headers)) == (201, "ok", {"Content-Length": "2"})


@pytest.mark.parametrize("tls", [False, True])
def test_an_answer_counts_though_the_receiver_hung_up_on_the_request(tls, trusted_certificate):
    with answering_at_once(b"HTTP/1.1 413 Too large\r\nContent-Length: 0\r\n\r\n", tls) as url:
        assert client.request("POST", url, body=bytes(2**24)).status == 413
