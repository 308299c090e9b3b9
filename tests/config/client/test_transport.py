import io
from http.client import HTTPResponse
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.client.protocol import Answer
from config.client.transport import opened
from tests.support.certificates import certificate_file, server_context
from tests.support.programs import free_port
from tests.support.tinyproxy import tinyproxy

pytestmark = pytest.mark.one_database


@st.composite
def answers(draw):
    pieces = draw(st.lists(st.sampled_from([b"a", b"\r\n", b"0\r\n\r\n", b"x" * 300]), max_size=4))
    body = b"".join(pieces)
    chunks = b"".join(b"%X;note=1\r\n%s\r\n" % (len(piece), piece) for piece in pieces)
    framings = [
        b"content-LENGTH:  %d\r\n\r\n%s" % (len(body), body),
        b"Transfer-Encoding: Chunked\r\n\r\n%s0\r\n" % chunks,
    ]
    return draw(st.sampled_from([b"", b"HTTP/1.1 100 Continue\r\n\r\n"])) + (
        b"HTTP/1.1 422 \r\nLocation: http://a/b\r\n" + draw(st.sampled_from(framings))
    )


def parsed(data):
    answer = Answer(io.BufferedReader(io.BytesIO(data)))
    return answer.status, answer.headers["location"], answer.read()


@settings(derandomize=True, max_examples=100, deadline=None)
@given(answers(), st.data())
def test_an_answer_is_read_as_the_standard_library_reads_it_and_no_part_passes_for_all(answer, data):
    theirs = HTTPResponse(SimpleNamespace(makefile=lambda _: io.BytesIO(answer)))
    theirs.begin()
    assert parsed(answer) == (theirs.status, theirs.getheader("Location"), theirs.read())
    assert list(Answer(io.BufferedReader(io.BytesIO(answer))).lines()) == parsed(answer)[2].split(b"\n")[:-1]
    with pytest.raises(OSError, match="answer"):
        parsed(answer[: data.draw(st.integers(0, len(answer) - 1))])


def post(url):
    with opened("POST", f"{url}/api/v1/runs", {}, b'"%s"' % (b"a" * 1_000_000), 60) as answer:
        return answer.status


def test_a_line_break_cannot_reach_the_request(server):
    with (
        pytest.raises(ValueError, match="percent-encoded"),
        opened("POST", server.url + "/a", {"X": "a\r\nY: b"}, b"", 60),
    ):
        pass
    assert server.requests == []


def test_https_is_verified_also_through_a_proxy(server, monkeypatch, tmp_path):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "HTTPS_PROXY", "NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    accept, context = server.get_request, server_context()
    server.get_request = lambda: (context.wrap_socket(accept()[0], server_side=True), ("", 0))
    url = f"https://localhost:{server.server_port}"
    with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
        post(url)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate_file()))
    assert post(url) == 200

    monkeypatch.setattr("config.client.transport.LOOPBACK", ())
    with tinyproxy(tmp_path, server.server_port) as proxy:
        monkeypatch.setenv("https_proxy", proxy.url)
        assert post(url) == 200
        assert proxy.asked_for() == ["localhost"]
        monkeypatch.setenv("https_proxy", proxy.url.replace("s3cr3t", "wrong"))
        with pytest.raises(OSError, match="the proxy answered 40"):
            post(url)
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "example.com, 127.0.0.0/8")
    assert post(url.replace("localhost", "127.0.0.1")) == 200


def test_plain_http_goes_through_a_proxy(server, monkeypatch, tmp_path):
    monkeypatch.setattr("config.client.transport.LOOPBACK", ())
    monkeypatch.setenv("no_proxy", "example.com")
    with tinyproxy(tmp_path, server.server_port) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        assert post(server.url) == 200
    [(path, headers, _)] = server.requests
    assert (path, "tinyproxy" in headers["Via"], headers["Proxy-Authorization"]) == (
        "/api/v1/runs",
        True,
        None,
    )
