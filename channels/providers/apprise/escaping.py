"""Plain text, written so that a service shows it as it is.

Apprise converts text only on some of its paths, escapes the dots of links so that they stop being links, and
sends to several services that read Markdown as if they did not.
"""

import html
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from channels.chat import INVISIBLE_BREAK, without_pings
from channels.providers.apprise.services import plugin_name

Escape = Callable[[str], str]

_LINK = r"(?P<link>https?://[\w%/:?#&=@+,;!.-]+)"
_UNDERSCORE = r"(?<![^\W_])_|_(?![^\W_])"  # inside a word it means nothing
_ENTITY = r"&(?=#?\w{1,32};)"
_COMMONMARK = re.compile(rf"{_LINK}|[\\`*\[\]<>~|$]|{_UNDERSCORE}|{_ENTITY}|^[#+=-]", re.MULTILINE)
_ROCKET_CHAT = re.compile(rf"{_LINK}|[`*~]|{_UNDERSCORE}|^#", re.MULTILINE)  # it knows no other escapes
_ZULIP = re.compile(rf"{_LINK}|[`*\[~$]|{_ENTITY}|^[#>]", re.MULTILINE)


def _with_backslashes(markup: re.Pattern[str], text: str) -> str:
    return markup.sub(lambda found: found["link"] or f"\\{found[0]}", text)


def _with_entities(text: str) -> str:
    """Zulip shows a backslash as it is."""
    return _ZULIP.sub(lambda found: found["link"] or f"&#{ord(found[0])};", text)


def _as_html(text: str) -> str:
    spaced = html.escape(text, quote=False).replace("  ", "\N{NO-BREAK SPACE}" * 2)
    return spaced.replace("\n", "<br>")


def _without_tags(text: str) -> str:
    """For text in which some tags count, such as Lark's `<at>`, and an entity may show as written."""
    return re.sub(r"<(?=[A-Za-z/])", f"<{INVISIBLE_BREAK}", text)


_as_commonmark = partial(_with_backslashes, _COMMONMARK)
_BY_FORMAT: dict[str, Escape] = {"text": str, "html": _as_html, "markdown": _as_commonmark}
# By Apprise's module. These read markup whichever format they are sent.
_BY_SERVICE: dict[str, Escape] = {
    "mattermost": _as_commonmark,
    "nextcloudtalk": _as_commonmark,
    "rocketchat": partial(_with_backslashes, _ROCKET_CHAT),
    "zulip": _with_entities,
}
_READ_TAGS = frozenset({"feishu", "home_assistant", "lark", "opsgenie", "pagertree"})


class Escaping:
    def __init__(self, service: Any) -> None:
        self.format = service.resolve_format("text")
        name = plugin_name(service)
        self._escape = _BY_SERVICE.get(name, _BY_FORMAT[self.format.value])
        self._reads_tags = name in _READ_TAGS
        self._title_joins_body = service.title_maxlen <= 0 or name == "nextcloudtalk"

    def body(self, text: str) -> str:
        return self._escape(self._plain(text))

    def title(self, text: str) -> str:
        return self.body(text) if self._title_joins_body else self._plain(text)

    def _plain(self, text: str) -> str:
        return without_pings(_without_tags(text) if self._reads_tags else text)
