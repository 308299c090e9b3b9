"""Turning a target folder into reports."""

from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from alerts.facts.events.names import test_case_name
from alerts.intake.dbt.artifacts import Cursor, Document, expecting, read_artifact
from alerts.intake.dbt.builds import build_report
from alerts.intake.dbt.catalog import catalog_reports
from alerts.intake.dbt.fusion import as_dbt_1, is_fusion
from alerts.intake.dbt.labels import label
from alerts.intake.dbt.messages import tidy_message
from alerts.intake.dbt.project import TESTS, Node, Project, kind_of
from alerts.intake.dbt.times import read_time

SOURCE = "dbt"
# `compile` and `docs generate` write results too, with `success` for nodes that never ran.
EXECUTING = frozenset({"build", "run", "test", "seed", "snapshot", "retry", "run-operation", "clone"})
_BAD = {"error": "failed", "fail": "failed", "runtime error": "failed", "partial success": "partial_success"}
_GOOD = frozenset({"success", "pass", "warn", "reused"})
_LOADED = frozenset({"success", "warn"})
_TEST_STATUS = {"pass": "success", "fail": "failed", "warn": "warn", "error": "aborted"}
_FRESHNESS_STATUS = {"pass": "success", "error": "failed", "warn": "warn", "runtime error": "aborted"}

Report = dict[str, Any]


@dataclass
class Reports:
    workflow: str = ""
    runs: list[Report] = field(default_factory=list)
    events: list[Report] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    last_left_nothing: bool = False  # the command that wrote the manifest wrote no other artifact


def read_target(folder: Path, workflow: str = "") -> Reports:
    """Raises `BrokenArtifactError` unless every artifact that is there can be read."""
    project = Project(path := folder / "manifest.json", read_artifact(path))
    reports = Reports(workflow or project.name, events=project.asset_reports(), remarks=project.remarks())
    if results := read_artifact(path := folder / "run_results.json"):
        with expecting(path) as cursor:
            arguments = results.get("args") or {}
            if (command := arguments.get("which")) in EXECUTING:
                results = as_dbt_1(results, project) if is_fusion(results) else results
                reports.workflow = workflow or _usual_name(project, results["args"])
                _add_results(reports, project, results, cursor)
            else:
                reports.remarks.append(f"{path} is from `dbt {command}`, which runs nothing; it is left out.")
    if freshness := read_artifact(path := folder / "sources.json"):
        with expecting(path) as cursor:
            _add_freshness(reports, project, freshness, f"{workflow or project.name}.freshness", cursor)
    if catalog := read_artifact(path := folder / "catalog.json"):
        reports.events += catalog_reports(path, catalog, project, SOURCE)
    written = [catalog, freshness, results if results and results.get("results") else None]
    invocations = {one["metadata"].get("invocation_id") for one in written if one}
    reports.last_left_nothing = bool(project.invocation_id) and project.invocation_id not in invocations
    return reports


def _usual_name(project: Project, arguments: Document) -> str:
    """A success resolves a workflow's failures, so commands that run other nodes are other workflows."""
    name = project.name + ("" if arguments["which"] in ("build", "retry") else f".{arguments['which']}")
    chosen: str | list[str] = next(
        filter(None, map(arguments.get, ("select", "models", "selector", "macro"))), []
    )
    chosen = [chosen] if isinstance(chosen, str) else sorted(chosen)
    chosen += [f"-{name}" for name in sorted(arguments.get("exclude") or [])]
    return label(f"{name} ({' '.join(chosen)})" if chosen else name)


def _add_results(reports: Reports, project: Project, document: Document, cursor: Cursor) -> None:
    run = _run(reports.workflow, document)
    of_run = {"source": SOURCE, "workflow": run["workflow"], "run_id": run["run_id"]}
    steps: list[Report] = []
    succeeded: list[Report] = []
    tests, built, read = [], set(), set()
    for result in document["results"]:
        cursor.unique_id = unique_id = result["unique_id"]
        kind, status = kind_of(unique_id), result["status"].lower()
        node = project.node(unique_id, result.get("relation_name"))
        message = "" if status in ("pass", "success") else tidy_message(result.get("message"))
        asset: Report | None = {"name": node.table} if node.table else None
        if kind in TESTS:
            test = _test(project, node)
            asset = {"type": "test_case", "name": test_case_name(test["table"], node.column, node.name)}
            if status in _TEST_STATUS:
                test |= {**of_run, "status": _TEST_STATUS[status], "at": _ended_at(result, run)}
                test |= project.severity_of(node, status)
                if message:
                    test["message"] = message
                if status in ("fail", "warn") and kind == "test" and result.get("failures") is not None:
                    test["affected_rows"] = abs(int(result["failures"]))
                tests.append(test)
        elif node.table:
            built.add(node.table)
            read.update(project.tables_read(node))
            if status in _LOADED and (build := build_report(node, result, document["args"])):
                reports.events.append({**build, **of_run, "at": _ended_at(result, run)})
        step = {"name": _step_name(unique_id, node), "asset": asset}
        if status in _BAD or (status == "skipped" and kind != "exposure"):
            steps.append(step | {"status": _BAD.get(status, status), "error": message})
        elif asset and status in _GOOD:
            succeeded.append(step | {"status": "successful"})
    # What broke comes before the tests that failed, which come before what was skipped.
    steps.sort(key=lambda step: (step["status"] == "skipped", step["name"].partition(" ")[0] in TESTS))
    run |= _verdict(steps, ran=bool(document["results"]))
    # Always selective: not every version of dbt says whether anything was left out.
    run |= {"steps": steps + succeeded, "selective": True}
    if project.nodes and not document.get("cut_short"):
        defined = [_step_name(unique_id, node) for unique_id, node in project.nodes.items()]
        run["manifest"] = {"project": project.name, "steps": defined}
    if error := document.get("error"):
        run |= {"status": "failed", "error": error}
    if read - built:
        run["upstream"] = [{"name": table, "type": "table"} for table in sorted(read - built)]
    reports.runs.append(run)
    reports.events += tests
    if statuses := [test["status"] for test in tests]:
        counts = {
            "passed": statuses.count("success") + statuses.count("warn"),
            "failed": statuses.count("failed"),
            "aborted": statuses.count("aborted"),
        }
        reports.events.append(
            {"type": "suite_run", "suite": run["workflow"], "at": run["ended_at"], **of_run, **counts}
        )


def _ended_at(result: Document, run: Report) -> str:
    ended_at: str = (
        next((t.get("completed_at") for t in reversed(result.get("timing") or [])), None) or run["ended_at"]
    )
    return ended_at


def _step_name(unique_id: str, node: Node) -> str:
    return f"{kind_of(unique_id)} {node.name}"


def _add_freshness(
    reports: Reports, project: Project, document: Document, workflow: str, cursor: Cursor
) -> None:
    run, steps = _run(workflow, document), []
    for result in document["results"]:
        cursor.unique_id = result["unique_id"]
        node, status = project.node(result["unique_id"]), result["status"].lower()
        table = node.table
        if status not in _FRESHNESS_STATUS:
            continue
        message = "" if status == "pass" else _staleness(result)
        reports.events.append(
            {
                "type": "test_result",
                "source": SOURCE,
                "table": table,
                "test": "freshness",
                "status": _FRESHNESS_STATUS[status],
                "message": message,
                "at": run["ended_at"],
                "workflow": workflow,
                "run_id": run["run_id"],
                **project.severity_of(node, status),
                **_last_load(result),
            }
        )
        if status in _BAD:
            check = {"type": "test_case", "name": test_case_name(table, "", "freshness")}
            steps.append({"name": f"source {table}", "status": "failed", "error": message, "asset": check})
    reports.runs.append(run | _verdict(steps, ran=bool(document["results"])))


def _last_load(result: Document) -> dict[str, str]:
    """A warehouse may hold any time, and one that a report cannot have must not get the results refused."""
    loaded = str(result.get("max_loaded_at"))
    return {"loaded_at": loaded} if "1971" <= loaded < "2199" else {}


def _staleness(result: Document) -> str:
    # Its time is quoted and not parsed: an empty table is last loaded in the year 1.
    if not (loaded := result.get("max_loaded_at")):
        return tidy_message(result.get("error")) or "Its freshness could not be checked"
    limit = (result.get("criteria") or {}).get(f"{result['status'].lower()}_after") or {}
    allowed = f", over {limit['count']} {limit['period']}(s) before the check" if limit.get("count") else ""
    return (
        "Stale: it has no rows" if loaded.startswith("0001") else f"Stale: last loaded at {loaded}{allowed}"
    )


def _run(workflow: str, document: Document) -> Report:
    metadata = document["metadata"]
    ended_at = metadata["generated_at"]
    started_at = read_time(ended_at) - timedelta(seconds=document.get("elapsed_time") or 0)
    return {
        "workflow": workflow,
        "source": SOURCE,
        "run_id": metadata.get("invocation_id") or ended_at,
        # Not `invocation_started_at`: a program that calls dbt several times leaves it at the first.
        "started_at": started_at.isoformat(),
        "ended_at": ended_at,
    }


def _verdict(steps: list[Report], ran: bool) -> Report:
    statuses = {step["status"] for step in steps}
    if statuses == {"skipped"}:
        return {"status": "failed", "error": f"dbt skipped {len(steps):,} nodes", "steps": steps}
    if statuses:
        return {"status": "failed" if "failed" in statuses else "partial_success", "steps": steps}
    return {"status": "successful" if ran else "skipped"}


def _test(project: Project, node: Node) -> Report:
    table, *others = project.tables_read(node) or [""]
    test: Report = {"type": "test_result", "table": table, "test": node.name, "column": node.column}
    if others:
        test["upstream"] = others
    return test | {name: value for name, value in node.details.items() if value}  # see `withdrawals`
