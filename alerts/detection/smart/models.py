from django.db import models
from django.db.models import Case, F, Q, Value, When
from django.db.models.functions import Coalesce

from alerts.common.lengths import MAX_NAME
from alerts.detection.smart.detectors import PatternStatus
from alerts.facts.catalog.models import Asset, token_field
from alerts.facts.workflows.models import RunStatus
from deliveries.db.rare_values import rare_index

MEASURES = ("rows", "latency_ms", "source_rows", "target_rows")


class SmartSettings(models.Model):
    """One pipeline's overrides or, without a pipeline, the global changes to the built-in values."""

    asset = models.OneToOneField(
        Asset, models.CASCADE, null=True, related_name="smart_settings", verbose_name="pipeline"
    )
    overrides = models.JSONField(default=dict)
    entities = models.JSONField("monitored entities", default=list)

    class Meta:
        verbose_name = verbose_name_plural = "smart alert settings"
        constraints = [models.UniqueConstraint(Coalesce("asset", 0), name="smart_settings_once")]

    def __str__(self) -> str:
        return f"Smart alerts of {self.asset or 'all pipelines'}"


class Entity(models.Model):
    """A table or stream of a pipeline."""

    asset = models.ForeignKey(Asset, models.CASCADE, db_index=False, related_name="entities")
    key = models.CharField("id", max_length=MAX_NAME)
    name = models.CharField(max_length=MAX_NAME, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["asset", "key"], name="entity_identity")]

    def __str__(self) -> str:
        return self.name or self.key


class Measures(models.Model):
    rows = models.FloatField(null=True)
    latency_ms = models.FloatField(null=True)
    source_rows = models.FloatField(null=True)
    target_rows = models.FloatField(null=True)

    class Meta:
        abstract = True


class Batch(Measures):
    # Without a constraint: checking it costs as much as storing the batch.
    entity = models.ForeignKey(
        Entity, models.CASCADE, db_constraint=False, db_index=False, related_name="batches"
    )
    at = models.DateTimeField()
    token = token_field()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["entity", "at"], name="batch_identity")]


class PatternQuerySet(models.QuerySet["Pattern"]):
    def with_shown_status(self) -> "PatternQuerySet":
        """`shown_status` is ERROR while the pipeline's latest run has failed, whatever the detectors say."""
        failed = Q(
            entity__asset__latest__status__in=[RunStatus.FAILED, RunStatus.RUNNING_ERROR],
            entity__asset__latest__run__will_retry=False,
        )
        shown = Case(When(failed, then=Value(PatternStatus.ERROR.value)), default=F("status"))
        return self.annotate(shown_status=models.ExpressionWrapper(shown, models.CharField()))


class Pattern(Measures):
    """What the detectors make of an entity, with its latest measures.

    It is apart from the entity so that judging, which holds `alerts_lock` to write it, never blocks a report.
    """

    entity = models.OneToOneField(
        Entity, models.CASCADE, primary_key=True, db_constraint=False, related_name="pattern"
    )
    state = models.TextField()  # the detectors' JSON, as text because no query looks inside
    monitored = models.BooleanField()
    status = models.CharField(max_length=8)
    last_batch_at = models.DateTimeField(null=True)
    resumed_at = models.DateTimeField(null=True)  # when its pipeline was last paused or resumed
    look_at = models.DateTimeField(null=True, db_index=True)  # it cannot have stalled before this

    objects = PatternQuerySet.as_manager()

    class Meta:
        indexes = [rare_index("pattern_unhealthy", ["status"], PatternStatus.HEALTHY.value)]

    @property
    def latency(self) -> float | None:
        """In seconds."""
        return None if self.latency_ms is None else self.latency_ms / 1000
