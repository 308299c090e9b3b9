"""When dbt built a table and how many rows that wrote, as far as its adapter says."""

from typing import Any

from alerts.intake.dbt.artifacts import Document
from alerts.intake.dbt.project import Node

_WITHOUT_ROWS = frozenset({"view", "ephemeral", "function"})
_REBUILT = frozenset({"table", "seed"})
# With these an incremental model writes more than its usual load.
_BACKFILLING = ("full_refresh", "event_time_start")


def build_report(node: Node, result: Document, arguments: Document) -> dict[str, Any] | None:
    """For a node that succeeded. A view is not loaded, and a trial run's rows are not the table's."""
    response = result.get("adapter_response") or {}
    is_trial = arguments.get("empty") or arguments.get("sample") or arguments["which"] == "clone"
    count = _count(response)
    if is_trial or node.materialized in _WITHOUT_ROWS or (not node.materialized and count is None):
        return None
    report: dict[str, Any] = {"type": "table_build", "table": node.table}
    if count is not None and node.materialized in _REBUILT:
        report["row_count"] = count
    elif count is not None and not any(map(arguments.get, _BACKFILLING)):
        report["rows_written"] = count
    return report


def _count(response: Document) -> int | None:
    """Drivers give -1 where they do not know. Snowflake counts the one line that says "created"."""
    count = response.get("rows_affected")
    if type(count) is not int or not 0 <= count < 2**63:
        return None
    code = str(response.get("code") or "").upper()
    return None if "VIEW" in code or (code, count) == ("SUCCESS", 1) else count
