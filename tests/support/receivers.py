"""Loopback HTTP and SMTP servers that record what they get and answer as a test tells them to."""

import email
import email.policy
import json
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.certificates import server_context
from tests.support.programs import free_port


@dataclass
class Answer:
    status: int = 200
    body: str | bytes | dict | list = "ok"
    headers: dict = field(default_factory=dict)
    delay: float = 0  # seconds before answering
    hang: bool = False  # say nothing until `release()`
    trickle: str | bool = False  # "headers" or "body" (also True): a byte at a time, without end
    reset: bool = False  # drop the connection in place of an answer


@dataclass
class Request:
    method: str
    path: str
    query: str
    headers: email.message.Message  # names in any letter case
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class HttpReceiver:
    """Answers 200 `ok` unless told otherwise. A request is recorded before it is answered."""

    def __init__(self, tls=False):
        self.requests = []
        self.released = threading.Event()
        self._scripts = {}
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.receiver = self
        self._scheme = "https" if tls else "http"
        self.port = self._server.server_port
        if tls:
            self._server.socket = server_context().wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.release()
        self._server.shutdown()
        self._server.server_close()

    def url(self, path="/"):
        return f"{self._scheme}://127.0.0.1:{self.port}/{path.lstrip('/')}"

    def answer(self, path, *answers, **fields):
        """Script a path, or every path with "*". Answers are given in turn, and the last one repeats.

        `answer("/a", status=500)`, or `answer("/a", Answer(status=500), Answer())` to fail once.
        """
        self._scripts["/" + path.lstrip("/")] = list(answers) or [Answer(**fields)]

    def requests_to(self, path):
        return [request for request in self.requests if request.path == "/" + path.lstrip("/")]

    def release(self):
        """End every delay, hang and trickle, now and from now on."""
        self.released.set()

    def _receive(self, request):
        with self._lock:
            self.requests.append(request)
            script = self._scripts.get(request.path) or self._scripts.get("/*") or [Answer()]
            return script.pop(0) if len(script) > 1 else script[0]


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # clients are expected to give up on slow answers
            super().handle()

    def log_message(self, *_):
        pass

    def respond(self):
        receiver = self.server.receiver
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = receiver._receive(Request(self.command, path, query, self.headers, body))
        if answer.hang or answer.delay:
            receiver.released.wait(None if answer.hang else answer.delay)
        if answer.reset:
            self.close_connection = True
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif answer.trickle:
            self.close_connection = True
            rest = "X-Slow: " if answer.trickle == "headers" else "\r\n"
            self.wfile.write(f"HTTP/1.1 {answer.status} Slow\r\n{rest}".encode())
            while not receiver.released.wait(0.02):
                self.wfile.write(b".")
        else:
            self._write(answer)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond  # noqa: N815

    def _write(self, answer):
        body, headers = answer.body, answer.headers
        if isinstance(body, dict | list):
            body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
        body = b"" if answer.status == 204 else body.encode() if isinstance(body, str) else body
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


class SmtpReceiver:
    """Keeps each mail in `messages`, parsed, with its envelope as `.recipients` and `.sender`.

    `security` is "none", "starttls" or "tls". With `login=(user, password)` it demands that login.
    """

    def __init__(self, security="none", login=None):
        self.messages = []
        self.data_reply = "250 OK"  # anything else refuses the mail after reading it
        self.security, self.login, self.port = security, login, free_port()
        self._refusals = {}
        options = {}
        if security == "starttls":
            options = {"tls_context": server_context(), "require_starttls": True}
        elif security == "tls":
            options = {"ssl_context": server_context()}
        if login:
            options |= {"authenticator": self._authenticate, "auth_require_tls": False}
        self._controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost", **options)

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    @property
    def url(self):
        """A value for EMAIL_URL."""
        scheme = {"none": "smtp", "starttls": "smtp+tls", "tls": "smtp+ssl"}[self.security]
        login = ":".join(quote(part, safe="") for part in self.login) + "@" if self.login else ""
        return f"{scheme}://{login}127.0.0.1:{self.port}"

    @property
    def channel_settings(self):
        """The settings of an Email channel that uses this server."""
        login = dict(zip(("username", "password"), self.login, strict=True)) if self.login else {}
        return {"host": "127.0.0.1", "port": self.port, "security": self.security, **login}

    def refuse(self, address, reply="550 5.1.1 No such mailbox"):
        self._refusals[address] = reply

    def accept(self, address):
        del self._refusals[address]

    def messages_to(self, address):
        return [message for message in self.messages if address in message.recipients]

    def _authenticate(self, server, session, envelope, mechanism, given):
        matches = (given.login.decode(), given.password.decode()) == self.login
        return AuthResult(success=matches, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if self.login and not session.authenticated:
            return "530 5.7.0 Authentication required"
        if address not in self._refusals:
            envelope.rcpt_tos.append(address)
        return self._refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if self.data_reply.startswith("250"):
            message = email.message_from_bytes(envelope.content, policy=email.policy.default)
            message.recipients, message.sender = envelope.rcpt_tos, envelope.mail_from
            self.messages.append(message)
        return self.data_reply
