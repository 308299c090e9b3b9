"""A Tocsin server: posting a report to it, and calling its API for a command."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple, NoReturn
from urllib.parse import urlencode

from config.client.failure import NO_ACCESS, REFUSED, CommandFailedError
from config.client.protocol import Answer
from config.client.transport import Response, opened

TIMEOUT = timedelta(seconds=60)  # for each read; `ReportSender` holds the total deadline
LONGEST_REPLY = 64 * 1024
API = "/api/v1"
JSON_LINES = "application/x-ndjson"  # of an answer that comes a line at a time
_GZIP_MAGIC = b"\x1f\x8b"
_WRONG_INPUT = (400, 404, 409, 413, 422)


class Report(NamedTuple):
    route: str
    body: bytes
    kept: bool = False  # it could not be sent in time, so the server must not take it for history

    @classmethod
    def of(cls, route: str, payload: object) -> Report:
        return cls(route, json.dumps(payload, separators=(",", ":")).encode())

    def compressed(self) -> Report:
        import gzip

        return self._replace(body=gzip.compress(self.body, compresslevel=1))


class NotStoredError(Exception):
    """The server did not take this report. It may later."""


class UnavailableError(NotStoredError):
    """No other report would be taken now either."""


class InvalidError(NotStoredError):
    """The server will never take this report."""


class RefusedError(CommandFailedError):
    """The server found fault with a command's input. `detail` is as the API gave it."""

    def __init__(self, detail: Any) -> None:
        super().__init__(_worded(detail, "\n"), REFUSED)
        self.detail = detail


class _Fields(dict[str, Any]):
    """An object in an answer. A field that it lacks shows that something other than this Tocsin answered."""

    def __init__(self, stranger: Callable[[], CommandFailedError], fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self._stranger = stranger

    def __missing__(self, name: str) -> NoReturn:
        raise self._stranger()


class Server:
    def __init__(self, url: str, token: str) -> None:
        self.address = re.sub(r"[^/]*@", "", url, count=1).rstrip("/")  # without any password
        self.token = token

    def post(self, report: Report) -> None:
        """Return once the report is stored, or raise `NotStoredError` with the cause in plain words."""
        headers = {"Tocsin-Kept": "true"} if report.kept else {}
        response = self.exchange("POST", report.route, report.body, headers, TIMEOUT, LONGEST_REPLY)
        if not 200 <= response.status < 300:
            raise self._refusal(response)
        if "accepted" not in (self._object(response.body) or ()):  # such as a sign-in page in front of Tocsin
            raise UnavailableError(str(self._stranger()))

    def call(
        self,
        method: str,
        route: str,
        body: object = None,
        query: Mapping[str, object] | None = None,
        timeout: timedelta = TIMEOUT,
    ) -> Any:
        """The JSON answer of a route under /api/v1, or else `CommandFailedError` with the cause.

        A parameter that is None is left out.
        """
        content = None if body is None else json.dumps(body).encode()
        with _failing_the_command():
            response = self.exchange(method, _path(route, query), content, {}, timeout, None)
        self._ensure_accepted(response)
        if (answer := self._object(response.body)) is None:
            raise self._stranger()
        return answer

    def events(self, route: str, body: bytes, query: Mapping[str, object] | None) -> Iterator[Any]:
        """Post a body, which may be gzipped, and yield each line of the answer until the connection ends."""
        with _failing_the_command(), self._opened("POST", _path(route, query), body, {}, TIMEOUT) as answer:
            if answer.headers.get("content-type") != JSON_LINES:
                self._ensure_accepted(Response.of(answer, LONGEST_REPLY))
                raise self._stranger()
            with suppress(OSError):
                yield from filter(None, map(self._object, answer.lines()))

    def exchange(
        self,
        method: str,
        path: str,
        body: bytes | None,
        headers: dict[str, str],
        timeout: timedelta,
        most_bytes: int | None,
    ) -> Response:
        with self._opened(method, path, body, headers, timeout) as answer:
            return Response.of(answer, most_bytes)

    @contextmanager
    def _opened(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], timeout: timedelta
    ) -> Iterator[Answer]:
        if not self.address.lower().startswith(("http://", "https://")):
            raise UnavailableError("TOCSIN_URL must start with http:// or https://")
        if not (self.token.isascii() and self.token.isprintable()):
            raise UnavailableError("TOCSIN_TOKEN holds characters that no token has")
        headers = {"Content-Type": "application/json", **headers}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        if body and body.startswith(_GZIP_MAGIC):
            headers["Content-Encoding"] = "gzip"
        try:
            with opened(method, self.address + path, headers, body, timeout.total_seconds()) as answer:
                yield answer
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
            raise UnavailableError(f"{self.address} cannot be reached ({_brief(cause, 200)})") from None

    def _ensure_accepted(self, response: Response) -> None:
        if response.status in _WRONG_INPUT and (detail := _detail(response.body)):
            raise RefusedError(detail)
        if not 200 <= response.status < 300:
            hint = ". Is that Tocsin's address, and is its release as new as this client?"
            message = f"{self._refusal(response)}{hint if response.status in (404, 405) else ''}"
            raise CommandFailedError(message, NO_ACCESS)

    def _object(self, text: bytes) -> _Fields | None:
        """None for anything but a JSON object."""
        with suppress(ValueError):
            if isinstance(found := json.loads(text, object_hook=partial(_Fields, self._stranger)), _Fields):
                return found
        return None

    def _stranger(self) -> CommandFailedError:
        advice = "check that TOCSIN_URL is Tocsin's address"
        return CommandFailedError(f"{self.address} did not answer as Tocsin does; {advice}", NO_ACCESS)

    def _refusal(self, response: Response) -> NotStoredError:
        status = response.status
        answer = f"{self.address} answered {status}"
        if 300 <= status < 400 and response.location:
            target = _brief(response.location.partition("?")[0], 200)
            return UnavailableError(f"{answer}, a redirect to {target}; set TOCSIN_URL to the final address")
        if detail := _detail(response.body):
            answer += f" ({_brief(_worded(detail, '; '), 300)})"
        if status == 403:  # a token with limits may still be good for other reports
            return NotStoredError(f"{answer}; check TOCSIN_TOKEN")
        if status == 401:
            advice = "check TOCSIN_TOKEN" if self.token else "TOCSIN_TOKEN is not set"
            return UnavailableError(f"{answer}; {advice}")
        if status in (413, 422):
            return InvalidError(answer)
        return UnavailableError(answer) if status in (429, 502, 503, 504) else NotStoredError(answer)


def _path(route: str, query: Mapping[str, object] | None) -> str:
    given = {name: value for name, value in (query or {}).items() if value is not None}
    return API + route + (f"?{urlencode(given, doseq=True, errors='replace')}" if given else "")


@contextmanager
def _failing_the_command() -> Iterator[None]:
    try:
        yield
    except UnavailableError as error:
        raise CommandFailedError(str(error), NO_ACCESS) from None


def _detail(reply: bytes) -> Any:
    try:
        detail = json.loads(reply)["detail"]
        return _worded(detail, "") and detail
    except (ValueError, KeyError, TypeError):
        return None  # a proxy's page


def _worded(detail: Any, separator: str) -> str:
    if not isinstance(detail, list):
        return str(detail)
    return separator.join(": ".join(filter(None, (item["field"], item["message"]))) for item in detail)


def _brief(text: str, length: int) -> str:
    from channels.text import cut, one_line  # slow to load, and needed only when something is wrong

    return cut(one_line(text), length)
