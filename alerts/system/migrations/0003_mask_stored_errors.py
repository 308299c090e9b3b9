"""Release 0.1.0 stored credentials as they were reported, and pages, the API and backups would show them."""

from collections.abc import Callable
from typing import Any

from django.db import migrations
from django.db.models import QuerySet

from alerts.common.fields import without_login
from channels.masking import mask, mask_within
from deliveries.db.pages import pages

_PAGE = 200  # a log row may hold a message of megabytes
_FREE_TEXT = ("message", "description", "labels", "annotations")


def _free_text_in(data: dict[str, Any]) -> dict[str, Any]:
    links = {"url": without_login(data["url"])} if data.get("url") else {}
    return data | {key: mask_within(data[key]) for key in _FREE_TEXT if key in data} | links


def _mask(rows: QuerySet[Any], **maskers: Callable[[Any], Any]) -> None:
    for page in pages(rows, *maskers, size=_PAGE):
        for row in page:
            masked = {name: masker(getattr(row, name)) for name, masker in maskers.items()}
            if any(value != getattr(row, name) for name, value in masked.items()):
                rows.filter(pk=row.pk).update(**masked)


def mask_stored(apps: Any, schema_editor: Any) -> None:
    def rows(model: str) -> QuerySet[Any]:
        found: QuerySet[Any] = apps.get_model(model).objects.all()
        return found

    for model in ("workflows.Run", "workflows.Step", "openlineage.LineageRun"):
        _mask(rows(model).exclude(error=""), error=mask)
    for model in ("workflows.Run", "events.Event", "openlineage.LineageRun", "catalog.Asset"):
        _mask(rows(model).filter(url__contains="@"), url=without_login)
    _mask(rows("events.Event"), data=_free_text_in)
    _mask(rows("services.Condition"), title=mask, summary=mask, details=_free_text_in)
    _mask(rows("inbox.Alert"), summary=mask, details=_free_text_in)
    _mask(rows("inbox.Alert").filter(kind="service_alert"), title=mask)  # other titles hold only names
    _mask(rows("deliveries.LogEntry").exclude(subject="", content=""), subject=mask, content=mask)
    _mask(rows("catalog.Asset").exclude(description=""), description=mask)
    _mask(rows("catalog.Claim"), said=_free_text_in)


class Migration(migrations.Migration):
    dependencies = [
        ("system", "0002_turns_and_settings"),
        ("catalog", "0003_token"),
        ("deliveries", "0008_log_codes"),
        ("events", "0004_late"),
        ("inbox", "0006_late"),
        ("openlineage", "0002_token"),
        ("services", "0002_token"),
        ("workflows", "0006_token"),
    ]
    operations = [migrations.RunPython(mask_stored, migrations.RunPython.noop)]
