"""What all tools with an HTTP API have in common."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import orjson
from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, ValidationError

from alerts.common.fields import parse_json
from alerts.intake.sources.odd_items import Items
from alerts.intake.sources.tool import SourceError
from channels.network import client
from channels.network.client import Reply, Timeouts
from channels.network.errors import NetworkError
from channels.posting import Url, UrlSettings
from channels.provider import Secret, Settings
from channels.replies import describe
from channels.text import clean

TIMEOUTS = Timeouts(read=timedelta(seconds=30))
REPLY_LIMIT = 32 * 2**20

T = TypeVar("T")
C = TypeVar("C")
M = TypeVar("M", bound=BaseModel)

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def _check_address(url: str) -> str:
    parts = urlsplit(url)
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("Enter the address alone, without a login, a ? or a #")
    return url.rstrip("/")


def _check_token(token: str) -> str:
    if not (token.isascii() and token.isprintable()):
        raise ValueError("A token is one line of ASCII characters")
    return token


Address = Annotated[Url, AfterValidator(_check_address)]
Token = Secret[Annotated[str, AfterValidator(_check_token)]]
LinkAddress = Annotated[
    Address | None,
    Field(
        title="Address for links", description="Only if people open it at another address than Tocsin does."
    ),
]


class WebSettings(UrlSettings):
    url: Address  # no secret, unlike a channel's: links to runs start with it

    def login_headers(self) -> dict[str, str]:
        return {}

    def secret_texts(self) -> Iterator[str]:
        yield from Settings.secret_texts(self)
        yield from (value.split()[-1] for value in self.login_headers().values())


class OrchestratorSettings(WebSettings):
    expect_schedules: bool = Field(
        False,
        title="Expect its schedules",
        description="Alerts when a job misses the schedule that it has in the tool. "
        "Otherwise each workflow's page proposes that schedule.",
    )


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}


def basic(login: str) -> dict[str, str]:
    return {"Authorization": f"Basic {b64encode(login.encode()).decode()}"} if login else {}


def segment(name: str) -> str:
    return quote(name, safe="")


class RefusedError(SourceError):
    def __init__(self, text: str, status: int) -> None:
        super().__init__(text)
        self.status = status


@contextmanager
def suppress_refusal(*statuses: int) -> Iterator[None]:
    """Like `contextlib.suppress`, for a request that is refused with one of these statuses."""
    try:
        yield
    except RefusedError as refusal:
        if refusal.status not in statuses:
            raise


class Api:
    """A tool's API, through the guarded client. Every failure is a `SourceError`."""

    def __init__(self, label: str, settings: WebSettings, url: str = "") -> None:
        self.label, self.settings, self.url = label, settings, url or settings.url
        self.headers: dict[str, str] = {}

    def get(self, shape: type[T], path: str, **query: Any) -> T:
        return self.parse(shape, self.send("GET", path, query=query))

    def post(self, shape: type[T], path: str, body: Mapping[str, Any]) -> T:
        return self.parse(shape, self.send("POST", path, body=body))

    def renew(self, refusal: RefusedError) -> bool:
        """Get what a refused request lacked, if anything, and say whether to repeat it."""
        return False

    def send(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        accept: str = "application/json",
    ) -> Reply:
        try:
            return self.send_once(method, path, query, body, accept)
        except RefusedError as refusal:
            if not self.renew(refusal):
                raise
        return self.send_once(method, path, query, body, accept)

    def send_once(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        accept: str = "application/json",
    ) -> Reply:
        parameters = urlencode({name: value for name, value in (query or {}).items() if value is not None})
        try:
            reply = client.request(
                method,
                f"{self.url}{path}?{parameters}".removesuffix("?"),
                body=None if body is None else orjson.dumps(body),
                headers={
                    "Accept": accept,
                    "Content-Type": "application/json",
                    **self.settings.login_headers(),
                    **self.headers,
                },
                timeouts=TIMEOUTS,
                reply_limit=REPLY_LIMIT,
            )
        except NetworkError as error:
            raise SourceError(str(error)) from None
        if not reply.ok:
            raise RefusedError(f"{self.label} answered {describe(reply, self.settings)}", reply.status)
        return reply

    def parse(self, shape: type[T], reply: Reply) -> T:
        try:
            parsed: T = _adapter(shape).validate_python(parse_json(reply.body))
        except ValidationError as error:
            problem = error.errors()[0]
            cause = clean(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": "))
        except (ValueError, RecursionError):
            cause = "it is no JSON"
        else:
            return parsed
        raise SourceError(f"This is not how {self.label} answers ({cause}). Check the URL")


def pages(fetch: Callable[[C], tuple[Items[M], C | None]], cursor: C | None) -> Iterator[list[M]]:
    """`fetch` gives the items at a cursor and the next cursor, or None at the end."""
    previous = None
    while cursor is not None:
        items, cursor = fetch(cursor)
        if not items.given:
            return
        if items.given == previous:
            raise SourceError("It answers with the same page again and again. Does a proxy drop the query?")
        yield items
        previous = items.given
