"""What all providers that post JSON to a URL have in common."""

import re
from abc import abstractmethod
from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from http import HTTPStatus
from typing import Annotated, TypeVar
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

import orjson
from pydantic import AfterValidator
from urllib3.util import parse_url

from channels.message import Message
from channels.network import client
from channels.network.client import DEFAULT_TIMEOUTS, Reply, Timeouts
from channels.network.errors import NetworkError
from channels.provider import Outcome, Provider, Result, Secret, Settings, Target
from channels.replies import describe, parse_pause, unreachable, usual_result
from channels.text import cut

JSON_HEADERS = {"Content-Type": "application/json; charset=UTF-8"}
FORM_HEADERS = {"Content-Type": "application/x-www-form-urlencoded"}
_URL_LIMIT = 2000
_LOGGED_LIMIT = 64_000
_TOKEN_LIKE = re.compile(r"[^/?&=:@\s]{8,}")


def _check_url(url: str) -> str:
    if len(url) > _URL_LIMIT:
        raise ValueError(f"A URL may have at most {_URL_LIMIT:,} characters")
    if " " in url or not url.isprintable():
        raise ValueError("A URL cannot hold spaces or line breaks")
    try:
        parts = parse_url(url)
        urlsplit(url)
    except ValueError:
        raise ValueError("The host or port of this URL is not valid") from None
    if parts.scheme not in ("http", "https") or not parts.host:
        raise ValueError("Enter a whole URL, starting with https://")
    return url


# A plain string, because pydantic's URL types rewrite what they are given.
Url = Annotated[str, AfterValidator(_check_url)]


def with_query(url: str, **parameters: str) -> str:
    """Add the parameters that the URL lacks, and leave its own bytes alone."""
    parts = urlsplit(url)
    added = urlencode(
        {name: value for name, value in parameters.items() if name not in parse_qs(parts.query)}
    )
    return parts._replace(query="&".join(filter(None, [parts.query, added]))).geturl()


def encode(payload: object, option: int = 0) -> bytes:
    return orjson.dumps(payload, default=str, option=option | orjson.OPT_UTC_Z | orjson.OPT_NON_STR_KEYS)


def readable(payload: object) -> str:
    """A payload as the log shows it."""
    return cut(encode(payload, orjson.OPT_INDENT_2).decode(), _LOGGED_LIMIT)


class UrlSettings(Settings):
    url: Secret[Url]

    @property
    def target(self) -> Target:
        parts = parse_url(self.url)
        return Target("url", (parts.host or "").strip("[]"), encrypted=parts.scheme == "https")

    def secret_texts(self) -> Iterator[str]:
        parts = urlsplit(self.url)
        secrets = [parts.path, parts.query, *(text for text in super().secret_texts() if text != self.url)]
        if parts.password:
            login = unquote(f"{parts.username}:{parts.password}")
            secrets += [parts.password, b64encode(login.encode()).decode()]
        for secret in secrets:
            for piece in (secret, *_TOKEN_LIKE.findall(secret)):
                yield from (piece, unquote(piece))


@dataclass(frozen=True, slots=True)
class Post:
    url: str = field(repr=False)
    body: bytes = field(repr=False)
    content: str  # the same for people to read, without secrets
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    timeouts: Timeouts = DEFAULT_TIMEOUTS


def timeouts_for(message: Message, own: Timeouts = DEFAULT_TIMEOUTS) -> Timeouts:
    return Timeouts(
        max(timedelta(seconds=connect) if connect else own.connect for connect, _ in message.timeouts),
        max(timedelta(seconds=read) if read else own.read for _, read in message.timeouts),
    )


U = TypeVar("U", bound=UrlSettings)


class PostingProvider(Provider[U]):
    """A subclass says what to post, and where its receiver's answers differ from the usual."""

    @abstractmethod
    def prepare(self, settings: U, message: Message) -> Post: ...

    def judge(self, reply: Reply) -> Result:
        return usual_result(reply.status)

    def pause(self, reply: Reply) -> timedelta | None:
        return None if reply.ok else parse_pause(reply.headers.get("Retry-After"))

    def report(self, reply: Reply, settings: U) -> str:
        return f"{self.label} answered {describe(reply, settings)}"

    def send(self, settings: U, message: Message) -> Outcome:
        post = self.prepare(settings, message)
        try:
            reply = client.request(
                "POST",
                post.url,
                body=post.body,
                headers={**JSON_HEADERS, **post.headers},
                timeouts=timeouts_for(message, post.timeouts),
                need_whole_reply=False,
            )
        except NetworkError as error:
            return unreachable(error, post.content)
        return Outcome(
            self.judge(reply),
            self.report(reply, settings),
            post.content,
            self.pause(reply),
            too_large=reply.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
        )
