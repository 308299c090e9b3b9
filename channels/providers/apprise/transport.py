"""Stands in for `requests` in Apprise's plugins.

Apprise would connect anywhere, with no total deadline, and reports a 404 and a 429 alike. This way each
request gets our address rules and limits, and we see the real answer.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partialmethod
from typing import Any

import requests

from channels.network import client
from channels.network.client import Reply, Timeouts
from channels.network.errors import NetworkError

Exchange = Reply | NetworkError
_sending: ContextVar[tuple[list[Exchange], Timeouts]] = ContextVar("sending")
_CONTENT = ("headers", "files", "data", "params", "auth", "json")


@contextmanager
def recording(timeouts: Timeouts) -> Iterator[list[Exchange]]:
    exchanges: list[Exchange] = []
    token = _sending.set((exchanges, timeouts))
    try:
        yield exchanges
    finally:
        _sending.reset(token)


class GuardedRequests:
    """It has no `Session`, nor anything else that could connect by itself."""

    codes = requests.codes
    exceptions = requests.exceptions
    RequestException = requests.RequestException

    def request(self, method: str, url: str, **options: Any) -> requests.Response:
        exchanges, timeouts = _sending.get()
        content = {name: options[name] for name in _CONTENT if name in options}
        prepared = requests.Request(method, url, **content).prepare()
        body = prepared.body.encode() if isinstance(prepared.body, str) else prepared.body
        try:
            reply = client.request(
                str(prepared.method),
                str(prepared.url),
                body=body,
                headers=prepared.headers,
                timeouts=timeouts,
                need_whole_reply=False,
            )
        except NetworkError as error:
            exchanges.append(error)
            raise requests.ConnectionError(str(error)) from None
        exchanges.append(reply)
        response = requests.Response()
        response.status_code, response._content = reply.status, reply.body
        response.headers.update(reply.headers)
        return response

    get = partialmethod(request, "GET")
    post = partialmethod(request, "POST")
    put = partialmethod(request, "PUT")
    patch = partialmethod(request, "PATCH")
    delete = partialmethod(request, "DELETE")
