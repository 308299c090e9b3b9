"""Runs that did not fail get an alert only if a rule asks for them."""

from collections.abc import Collection
from typing import Protocol

from alerts.common.alert_window import is_history
from alerts.facts.catalog.models import WORKFLOW_TYPES
from alerts.facts.catalog.subjects import subjects_of
from alerts.facts.workflows.models import ALERTING, UNDER_WAY, Run, RunStatus
from alerts.incidents.alerts.models import Kind
from alerts.routing.raising import Finding
from alerts.routing.rules import trigger_inputs
from alerts.routing.rules.rule_set import current_rules
from channels.message import Severity

PROBLEM = "run status"
_VERBS: dict[str, str] = {
    RunStatus.SUCCESSFUL: "succeeded",
    RunStatus.SKIPPED: "was skipped",
    RunStatus.PENDING: "is pending",
    RunStatus.RUNNING: "is running",
}


class _Run(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def asset_id(self) -> int: ...
    @property
    def status(self) -> str: ...


def key_of(run_id: int, status: str) -> str:
    """Pending, then running, is one event."""
    return f"run:{run_id}:{RunStatus.PENDING if status in UNDER_WAY else status}"


def wanted_run_findings(runs: Collection[_Run]) -> list[Finding]:
    rule_set = current_rules()
    heard = {
        status: what._replace(severity=Severity.INFO)
        for status in RunStatus.values
        if status not in ALERTING
        and rule_set.listens_for(WORKFLOW_TYPES, what := trigger_inputs.of_run(status))
    }
    runs = [run for run in runs if run.status in heard] if heard else []
    subjects = subjects_of({run.asset_id for run in runs})
    wanted = {
        run.id: run.status
        for run in runs
        if run.asset_id in subjects and rule_set.matching(subjects[run.asset_id], heard[run.status])
    }
    if not wanted:
        return []
    rows = Run.objects.filter(id__among=wanted).order_by("at", "id")
    return [
        Finding(
            key=key_of(run.id, wanted[run.id]),
            asset_id=run.asset,
            kind=Kind.RUN_STATUS,
            problem=PROBLEM,
            severity=Severity.INFO,
            title=f"{subjects[run.asset].label} {_VERBS[wanted[run.id]]}",
            summary="",
            occurred_at=run.at,
            run_id=run.id,
            details={"status": wanted[run.id]},
            late_at=run.late_at,
        )
        for run in rows.values_list("id", "asset", "at", "reported_at", "late_at", named=True)
        if not is_history(run.at, run.reported_at, run.late_at)
    ]
