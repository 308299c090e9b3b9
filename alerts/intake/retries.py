"""A failure that was to be retried becomes a failure like any other when no retry comes."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q

from alerts.facts.backlog.queueing import await_judgement
from alerts.facts.uptime.models import Uptime
from alerts.facts.workflows.models import ALERTING, Run
from alerts.intake.openlineage.models import LineageRun
from alerts.intake.sources.reachability import sources_read_until
from deliveries.db.locks import alerts_lock

# After an outage, the report of the retry may still be on its way.
AFTER_OUTAGE = timedelta(minutes=15)


@alerts_lock()
def watch_retries(uptime: Uptime, now: datetime) -> None:
    if uptime.back_at and uptime.until < uptime.back_at + AFTER_OUTAGE:
        return
    due = Run.objects.filter(retry_due_at__lte=uptime.until)
    if not due.exists():
        return
    for source, read_until in sources_read_until().items():  # a poll may yet find the retry
        due = due.exclude(asset__source=source, retry_due_at__gt=read_until)
    # One that a report is changing just now is left for next time.
    ids = list(due.select_for_update(of=["self"], no_key=True, skip_locked=True).values_list("id", flat=True))
    waiting = Run.objects.filter(~_was_retried(), id__among=ids, will_retry=True, status__in=ALERTING)
    final = list(waiting.values_list("id", flat=True))
    Run.objects.filter(id__among=ids).update(retry_due_at=None)
    Run.objects.filter(id__among=final).update(will_retry=False)
    await_judgement("run", final)


def _was_retried() -> Q:
    own = Run.objects.filter(asset=OuterRef("asset"))
    next_attempt = Exists(own.filter(run_id=OuterRef("run_id"), attempt__gt=OuterRef("attempt")))
    # Dagster's retry is a new run that names the first, and may be of fewer assets, so of another workflow.
    same_source = Run.objects.filter(
        asset__source=OuterRef("asset__source"), asset__environment=OuterRef("asset__environment")
    )
    later = same_source.filter(at__gt=OuterRef("at"))
    names_this = Exists(later.filter(metadata_id=OuterRef("run_id")))
    is_a_retry = Exists(same_source.filter(run_id=OuterRef("metadata_id")))
    names_its_first = is_a_retry & Exists(later.filter(metadata_id=OuterRef("metadata_id")))
    # OpenLineage's is a new run that names nothing.
    by_lineage = Exists(LineageRun.objects.filter(run_id=OuterRef("run_id")))
    ran_again = Exists(own.filter(at__gt=OuterRef("at")))
    return Q(next_attempt) | names_this | names_its_first | (by_lineage & ran_again)
