"""Schemas and sizes, from what `dbt docs generate` read in the warehouse."""

from pathlib import Path
from typing import Any

from alerts.facts.events.names import column_name
from alerts.intake.dbt.artifacts import Document, expecting
from alerts.intake.dbt.project import Project

# Each warehouse has its own names for these.
_STATISTICS = {"row_count": "row_count", "num_rows": "row_count", "rows": "row_count"} | dict.fromkeys(
    ("bytes", "num_bytes"), "size_bytes"
)


def catalog_reports(path: Path, catalog: Document, project: Project, source: str) -> list[dict[str, Any]]:
    reports = []
    with expecting(path) as cursor:
        at = catalog["metadata"]["generated_at"]
        for unique_id, entry in {**catalog["nodes"], **(catalog.get("sources") or {})}.items():
            cursor.unique_id = unique_id
            relation = ".".join(filter(None, map(entry["metadata"].get, ("database", "schema", "name"))))
            about = {"table": project.node(unique_id, relation).table, "source": source, "at": at}
            columns = [
                {"name": column_name(c["name"]), "type": c.get("type")} for c in entry["columns"].values()
            ]
            if columns:
                reports.append({"type": "schema", **about, "columns": columns})
            sizes = {
                _STATISTICS[name]: int(value)
                for name, statistic in (entry.get("stats") or {}).items()
                if name in _STATISTICS
                and isinstance(value := statistic.get("value"), (int, float))
                and value >= 0
            }
            if sizes:
                reports.append({"type": "table_metrics", **about, **sizes, "observed": True})
    return reports
