"""Putting a message into a template's words. Sending and the preview both come through here."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from html import escape
from time import thread_time
from typing import Any
from zoneinfo import ZoneInfo

from channels import wording as phrases
from channels.message import Item, Message, Passage, Wording
from channels.text import cut, one_line
from templates_app.context import alert_context, contexts_of
from templates_app.handlebars import Template, TemplateError, compile_template

logger = logging.getLogger(__name__)

MOST_PASSAGES = 1_000  # a webhook's whole request; people are shown far fewer
MESSAGE_TIME = timedelta(seconds=5)
MESSAGE_LENGTH = 5_000_000
_RECOVERED = "This has recovered since."
_RESOLVED = "This has been resolved since."


def worded(message: Message, *, html: bool) -> tuple[Message, str]:
    """The message in its template's words. If that fails: the message as it was, and a sentence on why."""
    if message.revisions:
        message = replace(message, revisions=[worded(earlier, html=html)[0] for earlier in message.revisions])
    if not (message.wording and any(message.wording)):
        return message, ""
    rendering = _Rendering(message, message.wording)
    try:
        subject = rendering.subject()
        passages = rendering.passages(html)
    except TemplateError as error:
        return (
            message,
            f"The default wording was used, because the template's {rendering.part} failed. {error}",
        )
    except Exception:  # a fault of ours in the wording must not cost anyone their alert
        logger.exception("Could not render a template")
        return message, "The default wording was used, because Tocsin broke; see the worker's output"
    return replace(
        message,
        subject=subject or message.subject,
        own_subject=bool(subject),
        body="\n\n".join(passage.text for passage in passages),
        passages=passages,
        wording=None,
    ), ""


class _Rendering:
    def __init__(self, message: Message, wording: Wording) -> None:
        self.part = "subject"
        self._message, self._wording = message, wording
        self._items = phrases.in_reading_order(message.items)
        self._options: dict[str, Any] = {"zone": ZoneInfo(message.timezone), "find_link": self._find_link}
        self._alerts: list[dict[str, Any]] = []
        self._links: dict[str, str] = {}
        self._deadline = thread_time() + MESSAGE_TIME.total_seconds()
        self._length = 0

    def subject(self) -> str:
        """The first alert's, with a count of the others unless it speaks for them too."""
        if not self._wording.subject.strip():
            return ""
        template = compile_template(self._wording.subject)
        subjects = (one_line(self._text(template, context)) for context in self._contexts(template))
        first = next(subjects)
        counts = any(path[:1] in (("alerts",), ("total",)) for path in template.paths)
        if first and not counts and any(other != first for other in subjects):
            others = f" ({phrases.more(len(self._items) - 1)})"
            return cut(first, phrases.SUBJECT_LIMIT - len(others)) + others
        return cut(first, phrases.SUBJECT_LIMIT)

    def passages(self, html: bool) -> list[Passage]:
        """One for the whole message if the body lists `alerts`; otherwise one for each alert."""
        self.part = "body"
        if not self._wording.body.strip():
            return []
        template = compile_template(self._wording.body)
        rendered = (
            (self._text(template, context), self._html(template, context) if html else "")
            for context in self._contexts(template)
        )
        if any(path[:1] == ("alerts",) and path[1:2] != ("length",) for path in template.paths):
            whole = next(rendered)
            return [Passage(*_noted(whole, self._recoveries()), len(self._items))] if whole[0] else []
        each = list(zip(self._items, rendered, strict=False))
        if not any(text for _, (text, _) in each):
            return []
        return [Passage(*words, count) for words, count in Counter(map(_passage, each)).items()]

    def _contexts(self, template: Template) -> Iterator[dict[str, Any]]:
        lists_all = any(path[:1] == ("alerts",) for path in template.paths)
        missing = self._items[len(self._alerts) : None if lists_all else MOST_PASSAGES]
        self._alerts += [alert_context(item, self._message) for item in missing]
        return contexts_of(self._alerts[:MOST_PASSAGES], self._alerts, self._message)

    def _text(self, template: Template, context: dict[str, Any]) -> str:
        return self._counted(template.render_text(context, **self._options)).strip()

    def _html(self, template: Template, context: dict[str, Any]) -> str:
        return self._counted(template.render_html(context, **self._options))

    def _counted(self, result: str) -> str:
        self._length += len(result)
        if self._length > MESSAGE_LENGTH:
            raise TemplateError(f"A message may have at most {MESSAGE_LENGTH:,} characters.")
        if thread_time() > self._deadline:
            raise TemplateError(f"A message may take at most {MESSAGE_TIME.seconds} s to render.")
        return result

    def _recoveries(self) -> str:
        recovered = [item.title for item in self._items if item.recovered]
        if len(recovered) == len(self._items):
            return _RECOVERED
        return f"Recovered since: {cut('; '.join(recovered), 500)}" if recovered else ""

    def _find_link(self, kind: str, name: str) -> str:
        """Only the message's own assets, since there is no database to ask."""
        if not self._links:
            entities = (alert["entity"] for alert in self._alerts)
            self._links = {e[key]: e["href"] for e in entities for key in ("name", "fullyQualifiedName")}
        return self._links.get(name, "")


def _passage(rendered: tuple[Item, tuple[str, str]]) -> tuple[str, str]:
    item, words = rendered
    if not words[0]:  # a template changes the wording, and never hides an alert
        words = (one_line(item.title), escape(one_line(item.title)))
    return _noted(words, _RECOVERED if item.recovered else _RESOLVED if item.resolved_by else "")


def _noted(words: tuple[str, str], note: str) -> tuple[str, str]:
    text, html = words
    return (f"{text}\n{note}", html and f"{html}<p><i>{escape(note)}</i></p>") if note else words
