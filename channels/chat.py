"""What the chat providers have in common: one message, fitted to the provider, with a plain fallback."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import orjson
from pydantic import Field

from channels.digest import Digest, fit
from channels.message import Message
from channels.picture import digest_html
from channels.posting import Post, PostingProvider, Url, UrlSettings, readable
from channels.provider import Preview, Secret

Json = dict[str, Any]

# Shows as nothing, but a chat program no longer sees markup or a mention in the characters around it.
INVISIBLE_BREAK = "\N{ZERO WIDTH SPACE}"
# Not the @ of an email address or in a link, unless it names a whole room.
_MENTION = re.compile(r"(?<![\w/])@(?=\w)|@(?=\*|_\*|(?:all|channel|everyone|here)\b)", re.IGNORECASE)
_PLAIN_BYTES = 1900  # below the lowest limit on a text message, which is Discord's
_PLAIN_ENTRIES = 10


def code_block(text: str) -> str:
    """Fence a text so that no backticks in it can end the block."""
    return "```\n" + text.replace("``", f"`{INVISIBLE_BREAK}`{INVISIBLE_BREAK}") + "\n```"


def without_pings(text: str) -> str:
    """For Mattermost, Rocket.Chat, Zulip and others that call people on seeing `@name`."""
    return _MENTION.sub(f"@{INVISIBLE_BREAK}", text)


def size(payload: object) -> int:
    return len(orjson.dumps(payload))


class ChatSettings(UrlSettings):
    url: Secret[Url] = Field(title="Webhook URL")


class ChatProvider(PostingProvider[ChatSettings]):
    settings_class = ChatSettings
    most_entries: ClassVar[int]  # what the provider's count of blocks, fields or widgets leaves room for
    most_bytes: ClassVar[int]  # of a `rich` payload
    headers: ClassVar[Mapping[str, str]] = {}

    @abstractmethod
    def rich(self, digest: Digest) -> Json:
        """The provider's native message."""

    @abstractmethod
    def plain(self, digest: Digest) -> Json:
        """The simplest message that the provider knows, for when it has refused the rich one."""

    def within_limits(self, payload: Json) -> bool:
        """Whether the provider takes a `rich` payload."""
        return size(payload) <= self.most_bytes

    def endpoint(self, url: str, message: Message) -> str:
        return url

    def fitted(self, message: Message) -> tuple[Digest, Json]:
        if message.plain:
            digest = fit(message, self._short_enough, most=_PLAIN_ENTRIES, tracebacks=False)
            return digest, self.plain(digest)
        digest = fit(message, lambda digest: self.within_limits(self.rich(digest)), most=self.most_entries)
        return digest, self.rich(digest)

    def picture(self, digest: Digest, payload: Json) -> str:
        return digest_html(digest)

    def previews(self, message: Message) -> list[Preview]:
        digest, payload = self.fitted(message)
        return [Preview(self.label, html=self.picture(digest, payload), source=readable(payload))]

    def prepare(self, settings: ChatSettings, message: Message) -> Post:
        digest, payload = self.fitted(message)
        return Post(
            self.endpoint(settings.url, message), orjson.dumps(payload), digest.as_text(), self.headers
        )

    def _short_enough(self, digest: Digest) -> bool:
        return size(self.plain(digest)) <= _PLAIN_BYTES
