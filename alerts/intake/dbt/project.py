"""What the manifest says of a project: its tables, tests, owners and lineage."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

from alerts.intake.dbt.artifacts import Document, expecting
from alerts.intake.dbt.labels import label, labels
from alerts.intake.dbt.meta import SEVERITIES, Groups, details_of, meta_of
from channels.text import cut

RELATIONS = frozenset({"model", "seed", "snapshot", "source"})
TESTS = frozenset({"test", "unit_test"})
UNNAMED = "dbt"
_BETWEEN = frozenset({"metric", "semantic_model", "saved_query"})  # an exposure reads tables through them
_SECTIONS = ("sources", "unit_tests", "exposures", "metrics", "semantic_models", "saved_queries")


class Node(NamedTuple):
    name: str
    table: str = ""  # for a test, none
    parents: tuple[str, ...] = ()
    column: str = ""
    ephemeral: bool = False
    details: dict[str, Any] = {}
    severity: str = ""  # as its `meta` has it
    materialized: str = ""


class Project:
    def __init__(self, path: Path, manifest: Document | None) -> None:
        self.name, self.generated_at, self.invocation_id = UNNAMED, None, None
        self.nodes: dict[str, Node] = {}
        if manifest is None:
            return
        with expecting(path) as cursor:
            self.name = _project_name(manifest)
            self.generated_at = manifest["metadata"]["generated_at"]
            self.invocation_id = manifest["metadata"].get("invocation_id")
            groups = Groups(manifest)
            for section in (manifest["nodes"], *map(manifest.get, _SECTIONS)):
                for unique_id, node in (section or {}).items():
                    cursor.unique_id = unique_id
                    self.nodes[unique_id] = _node(kind_of(unique_id), node, groups)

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

    def severity_of(self, check: Node, status: str) -> dict[str, str]:
        """A result has its check's severity, or else its model's. A warning is never critical."""
        tested = self.nodes.get(check.parents[0], check) if check.parents else check
        severity = SEVERITIES.get(check.severity) or SEVERITIES.get(tested.severity)
        return {"severity": severity} if severity and (status, severity) != ("warn", "critical") else {}

    def remarks(self) -> list[str]:
        odd = [node for node in self.nodes.values() if node.severity and node.severity not in SEVERITIES]
        if not odd:
            return []
        others = f" and {len(odd) - 1:,} more" * (len(odd) > 1)
        return [
            f'meta.severity is left out for {odd[0].name} ("{odd[0].severity}"){others}: '
            "it is not critical, warning or info."
        ]

    def asset_reports(self) -> list[dict[str, Any]]:
        shared = {"type": "asset", "source": source_of(self.name), "at": self.generated_at}
        reports = []
        for unique_id, node in self.nodes.items():
            if kind_of(unique_id) == "exposure":
                named = {"name": exposure_name(self.name, node.name), "asset_type": "exposure"}
            elif node.table and not node.ephemeral:
                named = {"name": node.table}
            else:
                continue
            reports.append({**shared, **named, **node.details, "upstream": self.tables_read(node)})
        return reports


def source_of(project: str) -> str:
    """Each project is a source of its own, so one that only reads a table cannot remove its owners."""
    return cut(f"dbt:{project}", 100)


def exposure_name(project: str, name: str) -> str:
    return f"{project}.{name}"


def kind_of(unique_id: str) -> str:
    return unique_id.partition(".")[0]


def _project_name(manifest: Document) -> str:
    """Before dbt 1.6 there is only `project_id`, the MD5 of the name that the project's own nodes carry."""
    metadata = manifest["metadata"]
    if name := metadata.get("project_name"):
        return label(name)
    sections = (manifest["nodes"], manifest.get("sources") or {})
    packages = {unique_id.split(".")[1] for section in sections for unique_id in section}
    for name in packages:
        digest = hashlib.md5(name.encode(errors="replace"), usedforsecurity=False).hexdigest()
        if digest == metadata.get("project_id") or len(packages) == 1:
            return label(name)
    return UNNAMED


def _node(kind: str, node: Document, groups: Groups) -> Node:
    name, config = label(node["name"]), node.get("config") or {}
    parents = tuple((node.get("depends_on") or {}).get("nodes") or ())
    if kind in _BETWEEN:
        return Node(name, parents=parents, ephemeral=True)
    meta = meta_of(node)
    details, severity = details_of(node, meta, groups), next(iter(labels(meta.get("severity"))), "").lower()
    details["file"] = label(node.get("original_file_path") or "")
    if kind not in RELATIONS and kind != "exposure":
        attached = node.get("attached_node")
        parents = (attached, *parents) if attached else parents
        column = label(node.get("column_name") or "")
        return Node(name, parents=parents, column=column, details=details, severity=severity)
    details["domain"] = next(iter(labels(meta.get("domain"))), "")
    details["severity"] = SEVERITIES.get(severity, "")
    if aliases := groups.aliases_of(node, details["owners"]):
        details["owner_aliases"] = aliases
    if kind == "exposure":
        details |= {"display_name": label(node.get("label") or ""), "link": str(node.get("url") or "")}
        return Node(name, parents=parents, details=details)
    parts = (node.get("database"), node.get("schema"), node.get("identifier") or node.get("alias") or name)
    table, ephemeral = ".".join(filter(None, parts)), config.get("materialized") == "ephemeral"
    materialized = str(config.get("materialized") or kind)
    return Node(
        name,
        table,
        parents,
        ephemeral=ephemeral,
        details=details,
        severity=severity,
        materialized=materialized,
    )
