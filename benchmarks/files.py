"""Generated input for the commands: a dbt project's artifacts, and a history of runs."""

import json
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any


def node(number: int) -> tuple[str, dict[str, Any]]:
    """About 5 KB. Every other one is a test of the model before it."""
    kind, parents = ("test", [number - 1]) if number % 2 else ("model", [number // 4 * 2, number // 8 * 2])
    name = f"{kind}_{number}"
    column = {"description": "What it holds.", "meta": {}, "data_type": None, "constraints": [], "tags": []}
    return f"{kind}.shop.{name}", {
        "name": name,
        "database": "warehouse",
        "schema": "main",
        "tags": [] if kind == "test" else ["nightly"],
        "config": {"materialized": "table", **{f"option_{n}": None for n in range(30)}},
        "meta": {} if kind == "test" else {"owner": f"team{number % 20}@example.com"},
        "columns": {f"column_{n}": {"name": f"column_{n}", **column} for n in range(16)},
        "raw_code": "select a, b from {{ ref('parent') }}\n" * 24,
        "compiled_code": 'select a, b from "warehouse"."main"."parent"\n' * 24,
        "depends_on": {"nodes": [f"model.shop.model_{parent}" for parent in parents]},
    }


def write_target(folder: Path, count: int) -> None:
    nodes = dict(map(node, range(count)))
    results = [{"unique_id": key, "status": "pass" if key.startswith("test") else "success"} for key in nodes]
    artifacts = {
        "manifest": {"nodes": nodes},
        "run_results": {"args": {"which": "build"}, "results": results},
    }
    for name, content in artifacts.items():
        metadata = {
            "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{name.replace('_', '-')}/v1.json",
            "generated_at": datetime.now(UTC).isoformat(),
            "invocation_id": str(uuid.uuid4()),
            "project_name": "shop",
        }
        (folder / f"{name}.json").write_text(json.dumps({"metadata": metadata, **content}))


def write_history(path: Path, rows: int) -> None:
    """1,000 workflows over 30 days. One run in eleven fails."""
    now = datetime.now(UTC)
    with path.open("w") as file:
        file.write("workflow,run_id,status,started_at,ended_at,error\n")
        for number in range(rows):
            end = now - timedelta(days=30) * (1 - number / rows)
            status, error = ("failed", "KeyError: id") if number % 11 == 0 else ("success", "")
            times = f"{end - timedelta(minutes=3):%FT%TZ},{end:%FT%TZ}"
            file.write(f"load_{number % 1000},run-{number},{status},{times},{error}\n")
