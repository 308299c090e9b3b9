"""The parts of Block Kit that Tocsin uses, as HTML."""

from html import escape

from channels.chat import Json
from channels.picture import link_html

_EMOJI = {
    "red_circle": "🔴",
    "large_orange_circle": "🟠",
    "large_blue_circle": "🔵",
    "large_green_circle": "🟢",
}
_TAGS = {"rich_text_section": "p", "rich_text_preformatted": "pre", "rich_text_quote": "blockquote"}


def slack_html(payload: Json) -> str:
    return "".join(map(_html, payload.get("blocks", []))) or escape(payload["text"])


def _html(node: Json) -> str:
    if node["type"] == "header":
        return f"<h3>{escape(node['text']['text'])}</h3>"
    if "elements" in node:
        tag = _TAGS.get(node["type"], "div")
        return f"<{tag}>{''.join(map(_html, node['elements']))}</{tag}>"
    words = node.get("text") or node.get("fallback") or _EMOJI.get(node.get("name", ""), "")
    shown = link_html(node.get("url", ""), words)
    return f"<i>{shown}</i>" if node.get("style", {}).get("italic") else shown
