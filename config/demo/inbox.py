"""A mail server and a stand-in for Slack on loopback, with a page that shows what reached them."""

import email
import email.policy
import json
import socket
import threading
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from string import Template
from typing import Any, Self

from aiosmtpd.controller import Controller

from channels.providers.slack.picture import slack_html

_PAGE = Template(Path(__file__).with_name("inbox.html").read_text(encoding="utf-8"))


class Inbox:
    def __init__(self, tocsin_url: str, user: str, password: str) -> None:
        self._sign_in = {"tocsin_url": tocsin_url, "user": user, "password": password}
        self._cards: dict[str, list[str]] = {"mail": [], "chat": []}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            mail_port = probe.getsockname()[1]
        self._mail = Controller(self, hostname="127.0.0.1", port=mail_port, server_hostname="localhost")
        self._web = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.mail_url = f"smtp://127.0.0.1:{mail_port}"
        self.url = f"http://127.0.0.1:{self._web.server_port}"

    def __enter__(self) -> Self:
        self._mail.start()
        threading.Thread(target=self._web.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._web.shutdown()
        self._mail.stop()

    async def handle_DATA(self, server: object, session: object, envelope: Any) -> str:  # noqa: N802
        mail: Any = email.message_from_bytes(envelope.content, policy=email.policy.default)
        body = mail.get_body(["html", "plain"])
        content = (
            body.get_content()
            if body.get_content_subtype() == "html"
            else f"<pre>{escape(body.get_content())}</pre>"
        )
        subject = escape(mail["Subject"])
        self._cards["mail"].append(
            f"<article><h3>{subject}</h3><p class='to'>To {escape(mail['To'])}</p>"
            f"<iframe title='{subject}' sandbox='allow-same-origin allow-top-navigation' "
            f"srcdoc='{escape('<base target=_top>' + content)}'></iframe></article>"
        )
        return "250 OK"

    def _page(self) -> str:
        columns = {
            kind: "".join(reversed(cards)) or "<p>Nothing yet.</p>" for kind, cards in self._cards.items()
        }
        return _PAGE.substitute(self._sign_in, **columns, count=self._count())

    def _count(self) -> int:
        return sum(map(len, self._cards.values()))

    def _handler(self) -> type[BaseHTTPRequestHandler]:
        inbox = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self._answer(str(inbox._count()) if self.path == "/count" else inbox._page())

            def do_POST(self) -> None:
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                inbox._cards["chat"].append(f"<article>{slack_html(message)}</article>")
                self._answer("ok")

            def log_message(self, *_: Any) -> None:
                pass

            def _answer(self, text: str) -> None:
                self.send_response(200)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.end_headers()
                self.wfile.write(text.encode())

        return Handler
