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


def write_configuration(path: Path, workflows: int, edition: int = 0) -> None:
    """One owner, a person or a team, for 40 workflows. Another edition changes all of each workflow."""
    teams, people = max(workflows // 400, 1), max(workflows * 9 // 400, 9)
    owners = [*(f"person{n}@example.com" for n in range(people)), *(f"team-{n}" for n in range(teams))]
    rooms = max(teams // 2, 2)
    lines = ["users:"]
    for n in range(people):
        lines += [f"  - email: {owners[n]}", f"    name: Person {n}", "    role: operator"]
    lines += ["channels:", "  - name: mail", "    type: email"]
    for n in range(rooms):
        lines += [f"  - name: room-{n}", "    type: slack", f"    url: https://hooks.example.com/{n}"]
    lines.append("teams:")
    for n in range(teams):
        members = ", ".join(owners[n:people:teams])
        lines += [f"  - name: team-{n}", f"    channel: room-{n % rooms}", f"    members: [{members}]"]
    lines.append("workflows:")
    for number in range(workflows):
        n = number + edition
        upstream = sorted({number // (2 + edition), number // (7 + edition)} - {number})
        lines += [
            f"  - name: applied_{number}",
            f"    owners: [{owners[n % len(owners)]}]",
            f"    tags: [tier-{n % 3}, area-{n % 40}]",
            f"    upstream: [{', '.join(f'applied_{other}' for other in upstream[: 1 + number % 2])}]",
            f'    schedule: "{n % 60} {n % 24} * * *"',
            "    alerts:",
            f"      - channel: room-{n % rooms}",
        ]
        if n % 4 == 0:
            lines += ["      - channel: mail", f"        recipients: [{owners[n % people]}]"]
    path.write_text("\n".join(lines) + "\n")
