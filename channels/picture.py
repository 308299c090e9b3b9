"""A chat message as HTML, for previews."""

from html import escape

from channels.digest import Digest


def digest_html(digest: Digest) -> str:
    parts = [_tag("h3", digest.first_line), _tag("p", digest.note), _tag("p", digest.body)]
    for entry in digest.entries:
        lines = "\n".join([f"{entry.facts} · {digest.time(entry)}", *entry.remarks])
        facts = "\n".join(escape(fact.lead) + link_html(fact.url, fact.link_text) for fact in entry.briefing)
        parts += [
            f"<p>{link_html(entry.url, entry.heading)}\n{escape(lines)}</p>",
            _tag("pre" if entry.item.run else "blockquote", entry.detail),
            *([f"<p>{facts}</p>"] if facts else []),
        ]
    return "".join([*parts, _tag("p", digest.more), f"<p>{link_html(digest.url, digest.link_label)}</p>"])


def link_html(url: str, label: str) -> str:
    return f"<a href='{escape(url)}'>{escape(label)}</a>" if url else escape(label)


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>" if text else ""
