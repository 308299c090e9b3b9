from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import models
from django.db.models.functions import Coalesce, Least

from alerts.common.lengths import MAX_RUN_ID
from alerts.facts.catalog.models import Asset, token_field

WAIT_FOR_RETRY = timedelta(hours=2)


class RunStatus(models.TextChoices):
    """In order of precedence, for two reports on one attempt that give the same time."""

    PENDING = "pending"
    RUNNING = "running"
    SKIPPED = "skipped"
    SUCCESSFUL = "successful"
    RUNNING_ERROR = "running_error"
    PARTIAL_SUCCESS = "partial_success"
    ABORTED = "aborted"
    FAILED = "failed"


ALERTING = frozenset(
    {RunStatus.FAILED, RunStatus.ABORTED, RunStatus.RUNNING_ERROR, RunStatus.PARTIAL_SUCCESS}
)
FINAL_FAILURE = models.Q(status__in=ALERTING, will_retry=False)
UNDER_WAY = frozenset({RunStatus.PENDING, RunStatus.RUNNING})
# Too rare to find by walking back in time. Indexing the usual statuses too would slow every report.
RARE = [status for status in RunStatus.values if status not in (RunStatus.SUCCESSFUL, RunStatus.FAILED)]


def failure_key(run_pk: int) -> str:
    """The key of the alert that a failed run raises."""
    return f"run:{run_pk}"


class RunTiming(NamedTuple):
    id: int
    asset_id: int
    run_id: str
    status: str
    begun_at: datetime  # its start, or the nearest thing known to it
    started_at: datetime | None
    ended_at: datetime | None
    at: datetime
    reported_at: datetime
    late_at: datetime | None


class RunQuerySet(models.QuerySet["Run"]):
    def timings(self) -> list[RunTiming]:
        """Of the runs that have begun."""
        begun = self.exclude(status=RunStatus.PENDING).annotate(
            begun_at=Least(Coalesce("started_at", "at"), "at")
        )
        return list(map(RunTiming._make, begun.values_list(*RunTiming._fields)))


class Run(models.Model):
    """One attempt of one run."""

    # Without a constraint: checking it costs as much as storing the run.
    asset = models.ForeignKey(
        Asset,
        models.CASCADE,
        db_constraint=False,
        db_index=False,
        related_name="runs",
        verbose_name="workflow",
    )
    run_id = models.CharField("run", max_length=MAX_RUN_ID)
    attempt = models.PositiveIntegerField(default=1)
    status = models.CharField(max_length=16, choices=RunStatus)
    statuses_seen = models.PositiveSmallIntegerField(editable=False)  # a bit each, to tell repeats from news
    will_retry = models.BooleanField(default=False)
    started_at = models.DateTimeField(null=True, blank=True)
    ended_at = models.DateTimeField(null=True, blank=True)
    at = models.DateTimeField("time")  # when it reached its status; never later than its report
    reported_at = models.DateTimeField()  # when its status was first reported
    late_at = models.DateTimeField(null=True, editable=False)  # see `alerts.facts.uptime.lateness`
    retry_due_at = models.DateTimeField(null=True, editable=False)  # while its retry is awaited
    token = token_field()  # of the report that gave it its status
    metadata_id = models.TextField("metadata ID", blank=True)
    url = models.TextField("link", blank=True)
    error = models.TextField(blank=True)
    partition = models.TextField(null=True, blank=True)  # noqa: DJ001  # null keeps a run out of the index
    # Whether it ran only some of its workflow's steps. Null if no step names an asset and nothing is said.
    selective = models.BooleanField(null=True, editable=False)
    host = models.TextField(null=True, blank=True)  # noqa: DJ001  # or SQLite would copy the table to add it

    objects = RunQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["asset", "run_id", "attempt"], name="run_identity")]
        indexes = [
            models.Index(fields=["asset", "at"], name="run_history"),
            models.Index(fields=["at"], name="run_time"),
            # Each ping looks for the start that it ends. Without the status, SQLite prefers the last index.
            models.Index(
                fields=["asset", "status", "at"], condition=models.Q(status="running"), name="run_running"
            ),
            models.Index(
                fields=["asset", "partition", "at"],
                condition=models.Q(partition__isnull=False),
                name="run_partition",
            ),
            models.Index(
                fields=["retry_due_at"], condition=models.Q(retry_due_at__isnull=False), name="run_retry_due"
            ),
            models.Index(
                fields=["status", "at"],
                # SQLite matches a query to a term of an OR, and not to a member of an IN.
                condition=models.Q(*[("status", status) for status in RARE], _connector=models.Q.OR),
                name="run_rare_status",
            ),
        ]

    def __str__(self) -> str:
        return f"Run {self.run_id}"


class Step(models.Model):
    """A task, model or test that did not succeed in a run."""

    run = models.ForeignKey(Run, models.CASCADE, db_constraint=False, related_name="steps")
    name = models.TextField()
    status = models.CharField(max_length=16, choices=RunStatus)
    error = models.TextField(blank=True)
    # The table that it builds, or its test case. Lineage goes on from there.
    asset = models.ForeignKey(
        Asset, models.SET_NULL, db_constraint=False, null=True, blank=True, related_name="steps"
    )

    def __str__(self) -> str:
        return self.name


class Build(models.Model):
    """The last time that a workflow built a table or ran a test, and the last time that it tried."""

    asset = models.ForeignKey(Asset, models.CASCADE, db_constraint=False, db_index=False, related_name="+")
    workflow = models.ForeignKey(Asset, models.CASCADE, db_constraint=False, related_name="+")
    partition = models.TextField(blank=True)
    project = models.TextField(blank=True)  # whose manifest has the step
    step = models.TextField()
    tried_at = models.DateTimeField()
    built_at = models.DateTimeField(null=True)
    dropped = models.BooleanField(default=False)  # from the manifest, and waiting to be retired

    class Meta:
        constraints = [models.UniqueConstraint(fields=["asset", "workflow", "partition"], name="build_once")]

    def __str__(self) -> str:
        return self.step


class WorkflowStatus(models.Model):
    """A workflow's latest run, kept so that no page or verdict has to search its history."""

    asset = models.OneToOneField(
        Asset, models.CASCADE, primary_key=True, db_constraint=False, related_name="latest"
    )
    run = models.ForeignKey(Run, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+")
    status = models.CharField(max_length=16, choices=RunStatus)
    at = models.DateTimeField()
    # The rest is an `alerts.detection.workflows.noise.Streak`.
    succeeded_at = models.DateTimeField(null=True)
    failures = models.PositiveIntegerField(default=0)
    failed_at = models.DateTimeField(null=True)
