"""Runs whose steps name the tables that they build."""

from alerts.incidents.alerts.models import Incident
from tests.support.factories import run


def step(table, status, error=""):
    return {"name": f"model {table}", "status": status, "error": error, "asset": {"name": table}}


def build(workflow="nightly", *, failed=(), skipped=(), built=(), defines=None, **fields):
    """`failed` has names, or an error for each name."""
    errors = failed if isinstance(failed, dict) else dict.fromkeys(failed, "Syntax error")
    steps = [
        *(step(table, "failed", error) for table, error in errors.items()),
        *(step(table, "skipped") for table in skipped),
        *(step(table, "successful") for table in built),
    ]
    if defines is not None:
        names = [f"model {table}" for table in defines]
        fields["manifest"] = {"project": fields.pop("project", "shop"), "steps": names}
    return run(workflow, "failed" if failed else "successful", steps=steps, **fields)


def broken():
    """The assets that have an unresolved incident."""
    return set(Incident.objects.filter(resolved_at=None).values_list("asset__name", flat=True))
