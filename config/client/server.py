"""Posting one report to a Tocsin server."""

import gzip
import json
import re
from dataclasses import dataclass, field, replace
from datetime import timedelta
from http import HTTPStatus
from typing import Self
from urllib.parse import urlsplit

import requests

from channels.text import cut, one_line

TIMEOUT = timedelta(seconds=60)  # for each read; `Reporter` holds the total deadline
LONGEST_REPLY = 64 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_CREDENTIALS = re.compile(r"[^/]*@")


@dataclass(frozen=True)
class Report:
    route: str
    body: bytes
    kept: bool = False  # it could not be sent in time, so the server must not take it for history

    @classmethod
    def of(cls, route: str, payload: object) -> Self:
        return cls(route, json.dumps(payload, separators=(",", ":")).encode())

    def compressed(self) -> Self:
        return replace(self, body=gzip.compress(self.body, compresslevel=1))


class NotStoredError(Exception):
    """The server did not take this report. It may later."""


class UnavailableError(NotStoredError):
    """No other report would be taken now either."""


class InvalidError(NotStoredError):
    """The server will never take this report."""


@dataclass(frozen=True)
class Server:
    url: str
    token: str = field(repr=False)

    @property
    def address(self) -> str:
        """The URL without any password in it."""
        return _CREDENTIALS.sub("", self.url, count=1).rstrip("/")

    def post(self, report: Report) -> None:
        """Return once the report is stored, or raise `NotStoredError` with the cause in plain words."""
        if not self.address.lower().startswith(("http://", "https://")):
            raise UnavailableError("TOCSIN_URL must start with http:// or https://")
        if not (self.token.isascii() and self.token.isprintable()):
            raise UnavailableError("TOCSIN_TOKEN holds characters that no token has")
        headers = {"Content-Type": "application/json"}
        if report.kept:
            headers["Tocsin-Kept"] = "true"
        if report.body.startswith(_GZIP_MAGIC):
            headers["Content-Encoding"] = "gzip"
        try:
            with requests.post(
                self.address + report.route,
                data=report.body,
                headers=headers,
                auth=self._authorize,  # as a plain header, an entry in ~/.netrc would replace it
                proxies={"no_proxy": host} if (host := self._loopback_host()) else None,
                timeout=TIMEOUT.total_seconds(),
                allow_redirects=False,
                stream=True,
            ) as response:
                if not 200 <= response.status_code < 300:
                    raise self._refusal(response)
        except (OSError, ValueError) as error:
            raise UnavailableError(f"{self.address} cannot be reached ({_root_cause(error)})") from None

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self.token:
            request.headers["Authorization"] = f"Bearer {self.token}"
        return request

    def _loopback_host(self) -> str | None:
        host = urlsplit(self.address).hostname
        return host if host in ("localhost", "127.0.0.1", "::1") else None

    def _refusal(self, response: requests.Response) -> NotStoredError:
        status = response.status_code
        answer = f"{self.address} answered {status}"
        if response.is_redirect:
            target = cut(one_line(response.headers["Location"].partition("?")[0]), 200)
            return UnavailableError(f"{answer}, a redirect to {target}; set TOCSIN_URL to the final address")
        if detail := _detail(next(response.iter_content(LONGEST_REPLY), b"")):
            answer += f" ({detail})"
        match status:
            case HTTPStatus.FORBIDDEN:  # a token with limits may still be good for other reports
                return NotStoredError(f"{answer}; check TOCSIN_TOKEN")
            case HTTPStatus.UNAUTHORIZED:
                advice = "check TOCSIN_TOKEN" if self.token else "TOCSIN_TOKEN is not set"
                return UnavailableError(f"{answer}; {advice}")
            case HTTPStatus.UNPROCESSABLE_ENTITY | HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
                return InvalidError(answer)
            case 429 | 502 | 503 | 504:
                return UnavailableError(answer)
        return NotStoredError(answer)


def _detail(reply: bytes) -> str:
    try:
        detail = json.loads(reply)["detail"]
        if isinstance(detail, list):
            detail = "; ".join(f"{problem['field']}: {problem['message']}" for problem in detail)
    except (ValueError, KeyError, TypeError):
        return ""  # a proxy's page
    return cut(one_line(str(detail)), 300)


def _root_cause(error: BaseException) -> str:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return cut(one_line(getattr(error, "strerror", None) or str(error) or type(error).__name__), 200)
