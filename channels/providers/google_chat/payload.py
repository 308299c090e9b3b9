"""A card. Outside text goes only in its widgets, which take escaped HTML; `text` has no known escape."""

import html

from channels.chat import INVISIBLE_BREAK, Json, code_block
from channels.digest import Digest
from channels.wording import WordedAlert


def card(digest: Digest) -> Json:
    heading = f'<font color="{digest.tone.value}"><b>{_escape(digest.subject)}</b></font>'
    opening = [
        _paragraph(heading),
        *(_paragraph(_escape(words)) for words in (digest.note, digest.body) if words),
    ]
    button = {"text": digest.link_label, "onClick": {"openLink": {"url": digest.url}}}
    closing = [*([_paragraph(digest.more)] if digest.more else []), {"buttonList": {"buttons": [button]}}]
    sections = [opening, *(_entry(entry, digest) for entry in digest.entries), closing]
    # Only `text` can mention, and a notification then shows it in place of `fallbackText`.
    calling: Json = (
        {"text": code_block(_defuse(digest.first_line)) + _calls(digest)} if digest.mentions else {}
    )
    return calling | {
        "fallbackText": _defuse(digest.first_line),
        "cardsV2": [
            {"cardId": "alerts", "card": {"sections": [{"widgets": widgets} for widgets in sections]}}
        ],
    }


def text(digest: Digest) -> Json:
    return {"text": f"{code_block(_defuse(digest.as_text()))}\n{digest.url}{_calls(digest)}"}


def _calls(digest: Digest) -> str:
    return "".join(f"\n<users/{mention.id}>" for mention in digest.mentions)


def _entry(entry: WordedAlert, digest: Digest) -> list[Json]:
    title = f"<b>{_escape(entry.heading)}</b>"
    lines = [
        f'<font color="{entry.tone.value}">●</font> '
        + (f'<a href="{html.escape(entry.url)}">{title}</a>' if entry.url else title),
        _escape(f"{entry.facts} · {digest.time(entry)}"),
        *(f"<i>{_escape(remark)}</i>" for remark in entry.remarks),
    ]
    widgets = [_paragraph("<br>".join(lines))]
    facts = [
        _escape(fact.lead)
        + (f'<a href="{html.escape(fact.url)}">{_escape(fact.link_text)}</a>' if fact.url else "")
        for fact in entry.briefing
    ]
    if below := "<br><br>".join(filter(None, [_escape(entry.detail), "<br>".join(facts)])):
        widgets.append(_paragraph(below))
    return widgets


def _paragraph(markup: str) -> Json:
    return {"textParagraph": {"text": markup}}


def _escape(words: str) -> str:
    return html.escape(words, quote=False).replace("\n", "<br>")


def _defuse(words: str) -> str:
    """Mentions and labelled links both start with `<`."""
    return words.replace("<", f"<{INVISIBLE_BREAK}")
