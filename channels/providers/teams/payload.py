"""An Adaptive Card. Outside text goes only in `TextRun`s, the one element that renders no Markdown."""

import re

from channels.briefing import Fact
from channels.chat import Json
from channels.digest import Digest
from channels.wording import Tone, WordedAlert

_VERSION = "1.4"  # later ones have failed to display through workflows
_COLOURS = {Tone.CRITICAL: "Attention", Tone.WARNING: "Warning", Tone.INFO: "Accent", Tone.GOOD: "Good"}


def card(digest: Digest) -> Json:
    body = [
        _line(_run(digest.first_line, size="Medium", weight="Bolder", color=_COLOURS[digest.tone])),
        *_paragraphs(digest.subject if digest.subject != digest.first_line else ""),
        *_paragraphs(digest.note),
        *_paragraphs(digest.body),
        *(_entry(entry, digest) for entry in digest.entries),
        *_paragraphs(digest.more),
    ]
    link = _open(digest.url) | {"title": digest.link_label}
    return _message({"body": body, "actions": [link], "msteams": {"width": "Full"}}, digest)


def text(digest: Digest) -> Json:
    """A workflow posts nothing but cards, so this is the barest one."""
    return _message({"body": [_line(_run(digest.as_text()))]}, digest)


def _entry(entry: WordedAlert, digest: Digest) -> Json:
    title = _run(entry.heading, weight="Bolder") | ({"selectAction": _open(entry.url)} if entry.url else {})
    below = [
        _run(f"{entry.facts} · {digest.time(entry)}", isSubtle=True, size="Small"),
        *(_run(remark, italic=True, size="Small") for remark in entry.remarks),
        *(
            _run(line, fontType="Monospace", size="Small") if entry.item.run else _run(line)
            for line in entry.detail.splitlines()
            if line.strip()
        ),
    ]
    lines = [
        _line(_run("● ", color=_COLOURS[entry.tone]), title),
        *(_line(run, spacing="None") for run in below),
        *map(_fact, entry.briefing),
    ]
    return {"type": "Container", "separator": True, "items": lines}


def _fact(fact: Fact) -> Json:
    link = [_run(fact.link_text, size="Small", selectAction=_open(fact.url))] if fact.url else []
    return _line(_run(fact.lead, size="Small"), *link, spacing="None")


def _calling(content: Json, digest: Digest) -> Json:
    """Only a `TextBlock` takes mentions. It reads Markdown, so names lose what could be some."""
    entities = []
    for mention in digest.mentions:
        name = re.sub(r"[^\w .@'-]|_", " ", mention.name)
        entities.append(
            {"type": "mention", "text": f"<at>{name}</at>", "mentioned": {"id": mention.id, "name": name}}
        )
    calls = {"type": "TextBlock", "text": ", ".join(str(one["text"]) for one in entities), "wrap": True}
    teams = content.get("msteams", {}) | {"entities": entities}
    return content | {"body": [*content["body"], calls], "msteams": teams}


def _paragraphs(words: str) -> list[Json]:
    """A block per line, since Teams' clients disagree on line breaks within one."""
    return [
        _line(_run(line), spacing="None" if number else "Default")
        for paragraph in words.split("\n\n")
        for number, line in enumerate(filter(str.strip, paragraph.splitlines()))
    ]


def _run(words: str, **style: object) -> Json:
    return {"type": "TextRun", "text": words, **style}


def _line(*runs: Json, **style: object) -> Json:
    return {"type": "RichTextBlock", "inlines": runs, **style}


def _open(url: str) -> Json:
    return {"type": "Action.OpenUrl", "url": url}


def _message(content: Json, digest: Digest) -> Json:
    content = _calling(content, digest) if digest.mentions else content
    schema = "http://adaptivecards.io/schemas/adaptive-card.json"
    attachment = {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": None,
        "content": {"type": "AdaptiveCard", "$schema": schema, "version": _VERSION, **content},
    }
    return {"type": "message", "attachments": [attachment]}
