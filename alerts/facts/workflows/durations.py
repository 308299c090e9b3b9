from datetime import timedelta

from alerts.facts.workflows.models import Run


def duration_of(run: Run) -> timedelta | None:
    if run.started_at and run.ended_at and run.ended_at >= run.started_at:
        return run.ended_at - run.started_at
    return None
