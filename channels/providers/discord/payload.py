"""One embed with a field per alert. A breach of any limit loses the whole message."""

import re

from channels.chat import INVISIBLE_BREAK, Json, code_block
from channels.digest import Digest
from channels.text import cut, cut_error
from channels.wording import WordedAlert

_DESCRIPTION_LIMIT = 4096
_TITLE_LIMIT = 128  # of 256, should every character be escaped
_FIELD_VALUE_LIMIT = 1024
_EMBED_LENGTH = 5500  # of 6,000
_EMBED_BYTES = 8000  # multibyte text within the limits has been answered with 500
_SUPPRESS_PREVIEWS = 1 << 2
_ERROR_ROOM = 300  # of a field, which facts may not take
# A bare link is matched first and left alone, as a backslash would become part of it.
_MARKUP = re.compile(r"(https?://[^\s<>\[\]()*`|\\]+)|([\\*_~|`\[<]|^ *[>#-])", re.MULTILINE)


def embed(digest: Digest) -> Json:
    name = digest.more or INVISIBLE_BREAK  # a field must have one
    link = {"name": name, "value": f"**[{digest.link_label}]({digest.url})**"}
    card = {
        "color": int(digest.tone.value.removeprefix("#"), 16),
        "fields": [*map(_field, digest.entries), link],
    }
    if digest.subject != digest.first_line:
        card["title"] = _escape(cut(digest.subject, _TITLE_LIMIT))
    if description := "\n\n".join(filter(None, [digest.note, digest.body])):
        card["description"] = _escape(description)
    return _content(f"**{_escape(digest.first_line)}**", digest) | {"embeds": [card]}


def text(digest: Digest) -> Json:
    return _content(_escape(digest.as_text()), digest) | {"flags": _SUPPRESS_PREVIEWS}


def within_limits(payload: Json) -> bool:
    [card] = payload["embeds"]
    description = card.get("description", "")
    whole = description + "".join(field["name"] + field["value"] for field in card["fields"])
    return (
        _length(description) <= _DESCRIPTION_LIMIT
        and _length(whole) <= _EMBED_LENGTH
        and len(whole.encode()) <= _EMBED_BYTES
    )


def _content(words: str, digest: Digest) -> Json:
    """Discord calls only those whom `allowed_mentions` lists, whatever the words say."""
    allowed: dict[str, list[str]] = {"parse": []}
    for mention in digest.mentions:
        allowed.setdefault("roles" if mention.is_group else "users", []).append(mention.id)
    calls = " ".join(f"<@{'&' * mention.is_group}{mention.id}>" for mention in digest.mentions)
    return {"content": f"{words}\n{calls}" if calls else words, "allowed_mentions": allowed}


def _field(entry: WordedAlert) -> Json:
    facts = [_escape(entry.facts), f"<t:{int(entry.item.occurred_at.timestamp())}:f>"]
    if entry.url:
        facts.append(f"[Open]({entry.url})")
    lines = [" · ".join(facts), *map(_escape, entry.remarks)]
    while _length("\n".join(lines)) > _FIELD_VALUE_LIMIT - 100:
        lines = lines[:-1] or [facts[-1]]
    briefing = [_escape(fact.lead) + fact.url for fact in entry.briefing]
    while briefing and _length("\n".join([*lines, *briefing])) > _FIELD_VALUE_LIMIT - _ERROR_ROOM:
        briefing.pop()
    detail, present = entry.detail, code_block if entry.item.run else _escape

    def value() -> str:
        return "\n".join([*lines, *([present(detail)] if detail else []), *briefing])

    while _length(value()) > _FIELD_VALUE_LIMIT:
        detail = cut_error(detail, len(detail) * 3 // 4)
    return {"name": _escape(entry.heading), "value": value()}


def _escape(words: str) -> str:
    return _MARKUP.sub(lambda found: found[1] or f"{found[2][:-1]}\\{found[2][-1]}", words)


def _length(words: str) -> int:
    """In UTF-16 units, the stricter way to count an emoji."""
    return len(words.encode("utf-16-le")) // 2
