"""`tocsin report_dbt` on a large project, beside `json.load`: python -m benchmarks.dbt_manifest [NODES]

The server is the embedded one, or runs on DATABASE_URL if that is set.
"""

import json
import os
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from tests.support.instance import TOCSIN, Instance

LOAD = "import json, sys; json.load(open(sys.argv[1]))"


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


def write_target(folder: Path, count: int, with_results: bool) -> None:
    nodes = dict(map(node, range(count)))
    results = [{"unique_id": key, "status": "pass" if key.startswith("test") else "success"} for key in nodes]
    artifacts: dict[str, Any] = {"manifest": {"nodes": nodes}}
    if with_results:
        artifacts["run_results"] = {"args": {"which": "build"}, "results": results}
    for name, content in artifacts.items():
        metadata = {
            "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{name.replace('_', '-')}/v1.json",
            "generated_at": datetime.now(UTC).isoformat(),
            "invocation_id": str(uuid.uuid4()),
            "project_name": "shop",
        }
        (folder / f"{name}.json").write_text(json.dumps({"metadata": metadata, **content}))


def measure(name: str, instance: Instance, *command: str) -> None:
    server = psutil.Process(instance.processes["web"].pid)
    began, own, servers = time.perf_counter(), sum(os.times()[2:4]), sum(server.cpu_times()[:2])
    subprocess.run(command, env=instance.environment, check=True, stdout=subprocess.DEVNULL)
    figures = (time.perf_counter() - began, sum(os.times()[2:4]) - own, sum(server.cpu_times()[:2]) - servers)
    print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in figures)} |", flush=True)


def main(count: int) -> None:
    database = {name: os.environ[name] for name in ("DATABASE_URL",) if name in os.environ}
    with TemporaryDirectory() as folder, Instance(Path(folder, "home"), **database) as instance:
        target, manifest = Path(folder), Path(folder, "manifest.json")
        instance.sign_in()
        instance.serve()
        write_target(target, count, with_results=False)
        print(f"{count:,} nodes, {manifest.stat().st_size / 1e6:.0f} MB\n")
        print("| Work | Elapsed, s | Its CPU, s | Server's CPU, s |\n|---|--:|--:|--:|")
        measure("`import requests`", instance, sys.executable, "-c", "import requests")
        measure("`json.load`", instance, sys.executable, "-c", LOAD, str(manifest))
        for name, with_results in (("first report", False), ("next report", False), ("with results", True)):
            write_target(target, count, with_results)
            measure(name, instance, *TOCSIN, "report_dbt", folder)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
