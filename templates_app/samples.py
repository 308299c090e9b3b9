"""Made-up alerts and messages, for tests of a channel and previews of a template."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings

from channels.message import AssetInfo, IncidentInfo, Item, Message, RunInfo, Severity, Topic
from templates_app.wording import default_subject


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
        incident=IncidentInfo(0, f"{settings.BASE_URL}/", "open", Severity.INFO, now),
        run=RunInfo(
            run_id="test",
            attempt=1,
            status="failed",
            metadata_id="",
            started_at=now - timedelta(minutes=3),
            ended_at=now,
            error=error,
            url="",
        ),
    )


def message_about(items: Sequence[Item]) -> Message:
    return Message(
        id="preview",
        topic=Topic.RAISED,
        subject=default_subject(Topic.RAISED, items, len(items)),
        items=items,
        url=f"{settings.BASE_URL}/alerts/",
        created_at=items[0].raised_at,
        total=len(items),
        installation_name=settings.INSTALLATION_NAME,
    )
