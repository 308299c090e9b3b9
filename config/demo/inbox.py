"""A mail server and a stand-in for Slack on loopback, with a page that shows what reached them."""

import email
import email.policy
import json
import socket
import threading
from collections.abc import Callable
from html import escape
from pathlib import Path
from string import Template
from typing import Any, Self

import waitress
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
        self._web: Any = waitress.create_server(self._answer, host="127.0.0.1", port=0)
        self.mail_url = f"smtp://127.0.0.1:{mail_port}"
        self.url = f"http://127.0.0.1:{self._web.effective_port}"

    def __enter__(self) -> Self:
        self._mail.start()
        threading.Thread(target=self._web.run, daemon=True).start()  # it ends with the process
        return self

    def __exit__(self, *_: object) -> None:
        self._mail.stop()

    def clear(self) -> None:
        for cards in self._cards.values():
            cards.clear()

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

    def _answer(self, request: dict[str, Any], start_response: Callable[..., Any]) -> list[bytes]:
        if request["REQUEST_METHOD"] == "POST":
            self._cards["chat"].append(f"<article>{slack_html(json.load(request['wsgi.input']))}</article>")
            text = "ok"
        else:
            text = str(self._count()) if request["PATH_INFO"] == "/count" else self._page()
        start_response("200 OK", [("Content-Type", "text/html; charset=utf-8")])
        return [text.encode()]
