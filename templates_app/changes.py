"""What happened, in the shape of OpenMetadata's change events."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from channels.message import EventInfo, Item, RunInfo
from channels.text import headline
from templates_app.references import Data, person, tag

# By a run's status: an orchestrator's `executionStatus`, and an ingestion's `pipelineState`.
_RUN_STATES = {
    "pending": ("Pending", "queued"),
    "running": ("Pending", "running"),
    "successful": ("Successful", "success"),
    "skipped": ("Skipped", "stopped"),
    "aborted": ("Failed", "stopped"),
    "partial_success": ("Failed", "partialSuccess"),
}


def milliseconds(moment: datetime | None) -> int | None:
    return int(moment.timestamp() * 1000) if moment else None


def result_fields(item: Item, event: EventInfo | None) -> Data:
    """The entity's fields that this alert is news of."""
    at = {"timestamp": milliseconds(item.occurred_at)}
    if item.run:
        return {"pipelineStatus": at | _pipeline_status(item.run)}
    if event is None:
        return {}
    data, status, result = item.details, event.status.capitalize(), item.summary
    match event.type:
        case "test_result":
            own = {"testCaseStatus": status, "result": result, "failedRows": data.get("affected_rows")}
            return {"testCaseResult": at | own | {"test": data.get("test"), "column": data.get("column")}}
        case "suite_run":
            counts = {name: data.get(name) or 0 for name in ("failed", "aborted", "skipped")}
            counts["success"] = data.get("passed") or 0
            return {"summary": at | counts | {"total": sum(counts.values())}}
        case "contract_status":
            return {"latestResult": at | {"status": status, "message": result}}
        case "table_metrics":
            names = {"rowCount": "row_count", "columnCount": "column_count", "sizeInByte": "size_bytes"}
            profile = {name: data.get(ours) for name, ours in names.items()}
            return {"profile": at | profile | {"metrics": dict(event.metrics)}}
    return {}


def change_description(item: Item, results: Data) -> Data:
    added, deleted, updated = [], [], [_change(name, new=value) for name, value in results.items()]
    if item.kind == "schema_drift":
        if columns := item.details.get("added"):
            added.append(_change("columns", new=[_column(column) for column in columns]))
        if columns := item.details.get("deleted"):
            deleted.append(_change("columns", old=[_column(column) for column in columns]))
        for change in item.details.get("updated", ()):
            old, new = _column(change["old"]), _column(change["new"])
            updated += [
                _change(f"columns.{change['name']}.{field}", old[field], new[field])
                for field in ("dataType", "constraint")
                if old[field] and new[field] and old[field] != new[field]
            ]
    elif item.kind == "asset_changed":
        if texts := item.details.get("description"):
            (updated if texts["new"] else deleted).append(
                _change("description", texts["old"], texts["new"] or None)
            )
        for name, shown in (("owners", person), ("tags", tag)):
            lists = item.details.get(name, {})
            if lists.get("added"):
                added.append(_change(name, new=list(map(shown, lists["added"]))))
            if lists.get("removed"):
                deleted.append(_change(name, old=list(map(shown, lists["removed"]))))
    elif not updated:
        updated.append(_change(item.kind, new=item.summary))
    return {"fieldsAdded": added, "fieldsUpdated": updated, "fieldsDeleted": deleted}


def _change(name: str, old: Any = None, new: Any = None) -> Data:
    return {"name": name, "oldValue": old, "newValue": new}


def _column(column: Mapping[str, Any]) -> Data:
    name, kind = column["name"], column.get("type", "")
    return {
        "name": name,
        "displayName": name,
        "description": "",
        "dataType": kind,
        "dataTypeDisplay": kind,
        "constraint": {True: "NULL", False: "NOT_NULL", None: ""}[column.get("nullable")],
    }


def _pipeline_status(run: RunInfo) -> Data:
    execution_status, pipeline_state = _RUN_STATES.get(run.status, ("Failed", "failed"))
    return {
        "runId": run.run_id,
        "executionId": run.run_id,
        "executionStatus": execution_status,
        "pipelineState": pipeline_state,
        "startDate": milliseconds(run.started_at),
        "endDate": milliseconds(run.ended_at),
        "endTime": milliseconds(run.ended_at),
        "error": {"errorMessage": headline(run.error), "stackTrace": run.error} if run.error else None,
    }
