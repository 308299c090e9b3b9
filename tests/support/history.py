"""A stored history for backtests."""

from datetime import timedelta

from django.utils import timezone

from alerts.facts.workflows.models import Run
from tests.support.factories import make_workflow


def store_runs(workflow, statuses):
    """An hour apart, up to now."""
    asset, now = make_workflow(workflow), timezone.now()
    times = [now - timedelta(hours=hours) for hours in range(len(statuses), 0, -1)]
    Run.objects.bulk_create(
        Run(asset=asset, run_id=str(at), status=status, statuses_seen=0, at=at, reported_at=at)
        for status, at in zip(statuses, times, strict=True)
    )
