"""A workflow's recent runs, and what they suggest for the terms that nobody has set."""

from datetime import timedelta
from typing import Any

from alerts.detection.expectations.models import Declared, Terms
from alerts.detection.expectations.proposals import PastRun, propose
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Run, RunStatus, RunTiming

RUNS_READ = 60
_SEEN_RUNNING = 1 << list(RunStatus).index(RunStatus.RUNNING)


def proposal_for(workflow: Asset, terms: Terms, users_zone: str, declared: Declared) -> dict[str, Any]:
    """A schedule that its orchestrator declares is better than one guessed from runs."""
    if terms.paused or workflow.retired_at or (terms.schedule and terms.longest and terms.shortest):
        return {}
    recent = workflow.runs.filter(attempt__lte=1).order_by("-at")[:RUNS_READ]
    seen = dict(recent.values_list("id", "statuses_seen"))
    runs = [
        _past(run, bool(seen[run.id] & _SEEN_RUNNING)) for run in Run.objects.filter(id__among=seen).timings()
    ]
    proposal = propose(runs, list(dict.fromkeys([users_zone, terms.timezone, "UTC"])))
    if declared.schedule:
        proposal.pop("grace", None)  # which was for the guess
        proposal |= {"schedule": declared.schedule, "timezone": declared.timezone}
    settled = {"schedule", "timezone", "grace"} if terms.schedule or declared.binding else set()
    settled |= {name for name in ("longest", "shortest") if getattr(terms, name)}
    proposal = {name: value for name, value in proposal.items() if name not in settled}
    merged = terms._replace(**proposal)
    if merged.longest and merged.shortest and merged.shortest >= merged.longest:
        return {name: value for name, value in proposal.items() if name not in ("longest", "shortest")}
    return proposal


def _past(run: RunTiming, start_reported: bool) -> PastRun:
    length = run.ended_at - run.started_at if run.started_at and run.ended_at else None
    succeeded = run.status == RunStatus.SUCCESSFUL and length is not None and length >= timedelta()
    unheard = timedelta() if start_reported else run.at - run.begun_at
    return PastRun(run.begun_at, unheard, length if succeeded else None)
