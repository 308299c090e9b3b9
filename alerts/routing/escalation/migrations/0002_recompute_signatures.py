"""The line that names an error is chosen anew, so a stored signature would make an old problem look new."""

from typing import Any

from django.db import migrations

from alerts.common.signature import error_signature
from alerts.facts.workflows.models import ALERTING
from alerts.facts.workflows.steps import error_of
from channels.masking import mask


def recompute(apps: Any, schema_editor: Any) -> None:
    runs = apps.get_model("workflows", "Run").objects.filter(status__in=ALERTING, will_retry=False)
    for streak in apps.get_model("workflows", "WorkflowStatus").objects.exclude(signature=""):
        status = streak.signature.partition(":")[0]
        if last := runs.filter(asset=streak.asset_id, status=status).order_by("at", "id").last():
            streak.signature = f"{status}:{error_signature(_as_it_would_be_stored(last))}"
            streak.save(update_fields=["signature"])


def _as_it_would_be_stored(run: Any) -> str:
    """An error that was made from the run's steps holds their headlines as they were chosen then."""
    lines = f"\n{run.error}\n"
    steps = [
        s for s in run.steps.order_by("id") if f"\n{s.name}: " in lines or f"\n{s.name} failed\n" in lines
    ]
    for step in steps:
        step.error = mask(step.error)
    is_from_steps = steps and run.error.startswith(tuple(step.name for step in steps))
    return (is_from_steps and error_of(steps)) or mask(run.error)


class Migration(migrations.Migration):
    dependencies = [("escalation", "0001_escalation"), ("workflows", "0004_run_rare_status")]
    operations = [migrations.RunPython(recompute, migrations.RunPython.noop)]
