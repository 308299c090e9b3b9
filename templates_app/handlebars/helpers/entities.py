"""Helpers for entities, and for the notations in which OpenMetadata refers to them."""

import re
from html import escape
from typing import Any

from ..markup import escape_text, safe_url
from ..run import Rendering
from ..values import Formatted, as_data, as_text, field
from .registry import helper

_LINK_PARTS = ("entityType", "entityFQN", "field", "arrayField", "arrayValue")
# No part may contain "<", so a failed match never reads past the next candidate.
_MENTION = re.compile(r"<#E[.:][^|<]++\|\[([@#][^\]<]++)\]\(([^)<]++)\)>")
_NO_ENTITY = object()


@helper("buildEntityUrl entity", "The link to an entity's page. Its type may come first.")
def build_entity_url(run: Rendering, first: Any, second: Any = _NO_ENTITY) -> str:
    kind, entity = ("", as_data(first)) if second is _NO_ENTITY else (as_text(first), as_data(second))
    if link := field(entity, "href"):
        return as_text(link)
    name = as_text(field(entity, "fullyQualifiedName") if isinstance(entity, dict) else entity)
    if not name:
        return ""
    subject = field(run.root, "entity")
    if name == field(subject, "fullyQualifiedName") and field(subject, "href"):
        return as_text(field(subject, "href"))
    return run.find_link(kind or as_text(field(entity, "type")), name) if run.find_link else ""


@helper("parseEntityLink link", "The parts of a <#E::…> link, such as entityType, entityFQN and field.")
def parse_entity_link(link: Any) -> dict[str, str] | None:
    text = as_text(link).strip()
    parts = [part.strip() for part in text.removesuffix(">").split("::", len(_LINK_PARTS))]
    if parts[0] != "<#E" or len(parts) < 3 or not text.endswith(">"):
        return None
    return dict.fromkeys(_LINK_PARTS, "") | dict(zip(_LINK_PARTS, parts[1:], strict=False))


@helper("processMentions text", "The text with each <#E::…|[@name](url)> mention as a link.")
def process_mentions(value: Any) -> Formatted:
    first, *rest = _MENTION.split(as_text(value))
    text, html = [first], [escape_text(first)]
    for label, address, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        url, shown = safe_url(address), escape_text(label)
        text += [f"{label} ({url})" if url else label, after]
        html += [f'<a href="{escape(url)}">{shown}</a>' if url else shown, escape_text(after)]
    return Formatted("".join(text), "".join(html))


@helper("resolveDomain domain", "A domain's name, or (no domain).")
def resolve_domain(domain: Any) -> str:
    reference = as_data(domain)
    names = (field(reference, key) for key in ("displayName", "name", "fullyQualifiedName", "id"))
    return (
        as_text(next(filter(None, names), None) if isinstance(reference, dict) else domain) or "(no domain)"
    )
