"""A made-up alert, for test messages."""

from datetime import datetime, timedelta

from django.conf import settings

from channels.message import AssetInfo, Item, RunInfo, Severity


def sample_item(now: datetime) -> Item:
    error = "This is a test; nothing has failed. A real alert shows the run's error here."
    return Item(
        id=0,
        kind="run_failed",
        severity=Severity.INFO,
        state="open",
        title="example_workflow failed (test)",
        summary=error,
        url=f"{settings.BASE_URL}/",
        raised_at=now,
        occurred_at=now,
        asset=AssetInfo(0, "pipeline", "tocsin", "example_workflow"),
        run=RunInfo("test", 1, "failed", "", now - timedelta(minutes=3), now, error, ""),
    )
