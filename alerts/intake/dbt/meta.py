"""Who is to hear of a node, and what they are to do, from its `meta` and its group. Elementary's keys too."""

from typing import Any

from alerts.intake.dbt.artifacts import Document
from alerts.intake.dbt.labels import labels
from channels.masking import mask
from channels.text import cut

SEVERITIES = {
    "critical": "critical",
    "error": "critical",
    "warning": "warning",
    "warn": "warning",
    "info": "info",
}


class Groups:
    def __init__(self, manifest: Document) -> None:
        self._owners: dict[str, list[str]] = {}
        self._names: dict[str, list[str]] = {}
        for group in (manifest.get("groups") or {}).values():
            name, owner = group["name"], group["owner"]
            self._owners[name] = labels(owner)
            self._names[name] = labels([name, owner.get("name"), owner])

    def owners_of(self, node: Document) -> list[str]:
        return self._owners.get(_group_of(node), [])

    def aliases_of(self, node: Document, owners: list[str]) -> dict[str, list[str]]:
        """The other names of each owner that stands for a group, or is an exposure's."""
        aliases = {owner: self._names[owner] for owner in owners if owner in self._names}
        if isinstance(own := node.get("owner"), dict):
            aliases |= dict.fromkeys(labels(own), labels(own.get("name")))
        aliases |= dict.fromkeys(self.owners_of(node), self._names.get(_group_of(node), []))
        return {owner: names for owner, names in aliases.items() if names and owner in owners}


def meta_of(node: Document) -> Document:
    """A source's table wins over the source, `config` over the node, and `alerts_config` over the rest."""
    meta: Document = {}
    for level in (node.get("source_meta"), node.get("meta"), (node.get("config") or {}).get("meta")):
        if level:
            nested = level.get("alerts_config")
            meta |= level | nested if isinstance(nested, dict) else level
    return meta


def details_of(node: Document, meta: Document, groups: Groups) -> dict[str, Any]:
    """Empty details are included, because they withdraw what the project said before."""
    named = meta.get("owner") or meta.get("owners") or (node.get("config") or {}).get("owner")
    return {
        "owners": labels([named, node.get("owner"), groups.owners_of(node)]),
        "followers": labels(meta.get("subscribers")),
        "channels": labels(meta.get("channel") or meta.get("channels")),
        "tags": labels(node.get("tags")),
        "description": _text(meta.get("description") or node.get("description"), 500),
        "runbook": _text(meta.get("runbook"), 2_000),
    }


def _group_of(node: Document) -> str:
    return node.get("group") or (node.get("config") or {}).get("group") or ""


def _text(value: Any, limit: int) -> str:
    if not value:
        return ""
    return cut(mask("\n".join(map(str, value)) if isinstance(value, list) else str(value)), limit)
