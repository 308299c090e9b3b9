"""Block Kit. Outside text goes only in `rich_text` and `plain_text`, where Slack reads no markup."""

import html
from dataclasses import replace

from channels.chat import Json, without_pings
from channels.digest import Digest
from channels.message import Mention
from channels.text import cut
from channels.wording import Tone, WordedAlert

_EMOJI = {
    Tone.CRITICAL: "red_circle",
    Tone.WARNING: "large_orange_circle",
    Tone.INFO: "large_blue_circle",
    Tone.GOOD: "large_green_circle",
}
_PREVIEW_ENTRIES = 5
_PREVIEW_LENGTH = 400
_TEXT_ELEMENT_LIMIT = 3000


def blocks(digest: Digest) -> Json:
    header = {"type": "header", "text": {"type": "plain_text", "text": digest.subject, "emoji": False}}
    paragraphs = [_rich_text(_section(*_texts(words))) for words in (digest.note, digest.body) if words]
    link = {"type": "link", "url": digest.url, "text": digest.link_label, "style": {"bold": True}}
    footer = _rich_text(_section(*_texts(f"{digest.more} · " if digest.more else ""), link))
    entries = [_entry(entry, digest) for entry in digest.entries]
    if digest.mentions:  # in the footer's block, since their number is limited
        calls = [element for mention in digest.mentions for element in (_mention(mention), *_texts(" "))]
        footer = _rich_text(_section(*calls), *footer["elements"])
    return text(_preview(digest)) | {"blocks": [header, *paragraphs, *entries, footer]}


def text(digest: Digest) -> Json:
    escaped = without_pings(html.escape(digest.as_text(), quote=False))
    calls = " ".join(f"<!subteam^{one.id}>" if one.is_group else f"<@{one.id}>" for one in digest.mentions)
    return {
        "text": f"{escaped}\n\n{calls}" if calls else escaped,
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _mention(mention: Mention) -> Json:
    kind = "usergroup" if mention.is_group else "user"
    return {"type": kind, f"{kind}_id": mention.id}


def _preview(digest: Digest) -> Digest:
    """For notifications, and for programs that show no blocks."""
    names = ", ".join(entry.heading for entry in digest.entries[:_PREVIEW_ENTRIES])
    further = ", …" if digest.more or len(digest.entries) > _PREVIEW_ENTRIES else ""
    gist = cut(digest.body or names + further, _PREVIEW_LENGTH)
    return replace(digest, body=gist, entries=(), more="")


def _entry(entry: WordedAlert, digest: Digest) -> Json:
    title = {"type": "link", "url": entry.url} if entry.url else {"type": "text"}
    when = {
        "type": "date",
        "timestamp": int(entry.item.occurred_at.timestamp()),
        "format": "{date_short_pretty} {time}",
        "fallback": digest.time(entry),
    }
    lines = _section(
        {"type": "emoji", "name": _EMOJI[entry.tone]},
        *_texts(" "),
        title | {"text": entry.heading, "style": {"bold": True}},
        *_texts(f"\n{entry.facts} · "),
        when,
        *({"type": "text", "text": f"\n{remark}", "style": {"italic": True}} for remark in entry.remarks),
    )
    kind = "rich_text_preformatted" if entry.item.run else "rich_text_quote"
    detail = [{"type": kind, "elements": _texts(entry.detail)}] if entry.detail else []
    facts: list[Json] = []
    for fact in entry.briefing:
        facts += _texts(f"\n{fact.lead}" if facts else fact.lead)
        facts += [{"type": "link", "url": fact.url, "text": fact.link_text}] if fact.url else []
    return _rich_text(lines, *detail, *([_section(*facts)] if facts else []))


def _texts(words: str) -> list[Json]:
    starts = range(0, len(words), _TEXT_ELEMENT_LIMIT)
    return [{"type": "text", "text": words[start : start + _TEXT_ELEMENT_LIMIT]} for start in starts]


def _section(*elements: Json) -> Json:
    return {"type": "rich_text_section", "elements": elements}


def _rich_text(*elements: Json) -> Json:
    return {"type": "rich_text", "elements": elements}
