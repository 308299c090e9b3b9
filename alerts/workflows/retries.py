"""A failure that was to be retried becomes a failure like any other when no retry comes."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef

from alerts.intake.backlog import await_judgement
from alerts.intake.openlineage.models import LineageRun
from alerts.uptime.models import Uptime
from alerts.workflows.models import ALERTING, Run

# After an outage, the report of the retry may still be on its way.
AFTER_OUTAGE = timedelta(minutes=15)


def watch_retries(uptime: Uptime, now: datetime) -> None:
    if uptime.back_at and uptime.until < uptime.back_at + AFTER_OUTAGE:
        return
    # One that a report is changing just now is left for next time.
    due = Run.objects.filter(retry_due_at__lte=uptime.until).select_for_update(no_key=True, skip_locked=True)
    if not (ids := list(due.values_list("id", flat=True))):
        return
    others = Run.objects.filter(asset=OuterRef("asset"))
    retried = Exists(others.filter(run_id=OuterRef("run_id"), attempt__gt=OuterRef("attempt")))
    # OpenLineage gives each try a run id of its own.
    by_lineage = Exists(LineageRun.objects.filter(run_id=OuterRef("run_id")))
    retried_anew = by_lineage & Exists(others.filter(at__gt=OuterRef("at")))
    waiting = Run.objects.filter(~retried, ~retried_anew, id__among=ids, will_retry=True, status__in=ALERTING)
    final = list(waiting.values_list("id", flat=True))
    Run.objects.filter(id__among=ids).update(retry_due_at=None)
    Run.objects.filter(id__among=final).update(will_retry=False)
    await_judgement("run", final)
