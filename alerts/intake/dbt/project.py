"""What the manifest says of a project: its tables, tests, owners and lineage."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

from alerts.intake.dbt.artifacts import Document, expecting
from channels.masking import mask
from channels.text import cut, one_line

RELATIONS = frozenset({"model", "seed", "snapshot", "source"})
TESTS = frozenset({"test", "unit_test"})
LONGEST_LABEL = 200
MOST_LABELS = 100


class Node(NamedTuple):
    name: str
    table: str = ""  # for a test, none
    parents: tuple[str, ...] = ()
    column: str = ""
    ephemeral: bool = False
    details: dict[str, Any] = {}


class Project:
    def __init__(self, path: Path, manifest: Document | None) -> None:
        self.name, self.generated_at = "dbt", None
        self.nodes: dict[str, Node] = {}
        if manifest is None:
            return
        with expecting(path) as current:
            self.name = label(manifest["metadata"].get("project_name") or self.name)
            self.generated_at = manifest["metadata"]["generated_at"]
            groups = {group["name"]: group["owner"] for group in (manifest.get("groups") or {}).values()}
            for section in (manifest["nodes"], manifest.get("sources"), manifest.get("unit_tests")):
                for current[0], node in (section or {}).items():
                    self.nodes[current[0]] = _node(kind_of(current[0]), node, groups)

    def node(self, unique_id: str, relation: str | None = None) -> Node:
        """Without a manifest, its id and the relation in its result still name it."""
        if unique_id in self.nodes:
            return self.nodes[unique_id]
        kind = kind_of(unique_id)
        parts = unique_id.split(".")[2:]
        name = label(".".join(parts[:1] if kind == "test" else parts) or unique_id)
        table = (relation or name).translate({ord(quote): None for quote in '"`[]'})
        return Node(name, table if kind in RELATIONS else "")

    def tables_read(self, node: Node) -> list[str]:
        """An ephemeral model is no table, so the tables that it reads stand in for it."""
        tables, seen, waiting = [], set(), list(node.parents)
        for unique_id in waiting:
            if unique_id not in seen and (parent := self.nodes.get(unique_id)):
                seen.add(unique_id)
                if parent.ephemeral:
                    waiting += parent.parents
                elif parent.table:
                    tables.append(parent.table)
        return tables

    def asset_reports(self) -> list[dict[str, Any]]:
        # Each project is a source of its own, so that one that reads a table cannot unsay its owners.
        shared = {"type": "asset", "source": cut(f"dbt:{self.name}", 100), "at": self.generated_at}
        return [
            {**shared, "name": node.table, **node.details, "upstream": self.tables_read(node)}
            for node in self.nodes.values()
            if node.table and not node.ephemeral
        ]


def kind_of(unique_id: str) -> str:
    return unique_id.partition(".")[0]


def label(value: Any) -> str:
    """A test of many accepted values has them all in its name."""
    text = str(value)
    if len(text) > LONGEST_LABEL:
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
        text = f"{text[: LONGEST_LABEL - 9]}_{digest}"
    return text.strip() if text.isprintable() else one_line(text)


def _node(kind: str, node: Document, groups: dict[str, Document]) -> Node:
    name, config = label(node["name"]), node.get("config") or {}
    parents = tuple((node.get("depends_on") or {}).get("nodes") or ())
    meta = {**(node.get("source_meta") or {}), **(node.get("meta") or {}), **(config.get("meta") or {})}
    owners = meta.get("owner") or meta.get("owners")
    group = groups.get(node.get("group") or config.get("group") or "")
    details: dict[str, Any] = {"owners": _labels([owners, group]), "tags": _labels(node.get("tags"))}
    if kind not in RELATIONS:
        attached = node.get("attached_node")
        parents = (attached, *parents) if attached else parents
        return Node(name, "", parents, label(node.get("column_name") or ""), details=details)
    details["domain"] = next(iter(_labels(meta.get("domain"))), "")
    details["description"] = cut(mask(str(node.get("description") or "")), 500)
    parts = (node.get("database"), node.get("schema"), node.get("identifier") or node.get("alias") or name)
    table = ".".join(filter(None, parts))
    return Node(name, table, parents, ephemeral=config.get("materialized") == "ephemeral", details=details)


def _labels(value: Any) -> list[str]:
    """`meta` is free: a name, several with commas, a list, or an owner with an email and a name."""
    if not value:
        return []
    if isinstance(value, dict):
        return _labels(value.get("email") or value.get("name"))
    if isinstance(value, list):
        return [item for part in value for item in _labels(part)][:MOST_LABELS]
    return [item for part in str(value).split(",")[:MOST_LABELS] if (item := label(part))]
