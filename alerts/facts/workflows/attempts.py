"""Questions about the attempts of one run, and the runs of one partition."""

from datetime import UTC, datetime

from django.db.models import Exists, OuterRef, Q, Value
from django.db.models.functions import Coalesce
from django.db.models.lookups import IsNull

from alerts.common.slow_clocks import SLOW_CLOCK
from alerts.facts.workflows.models import Run, RunStatus

_EVER = Value(datetime.fromtimestamp(0, UTC))


def retried_well(run: str = "") -> Exists:
    """A condition: this attempt or a later one succeeded. `run` is the path to the attempt, as `run__`."""
    attempts = Run.objects.filter(asset=OuterRef("asset"), run_id=OuterRef(f"{run}run_id"))
    # Where a run id is used again and again, retention frees its first numbers for new attempts.
    # As an expression, or SQLite would read the workflow's recent runs in place of this run's attempts.
    attempts = attempts.alias(ended=Coalesce("at", _EVER))
    attempts = attempts.filter(ended__gte=Coalesce(OuterRef(f"{run}started_at"), _EVER) - SLOW_CLOCK)
    attempts = attempts.filter(Q(partition=None) | speaks_for(run))
    return Exists(attempts.filter(attempt__gte=OuterRef(f"{run}attempt"), status=RunStatus.SUCCESSFUL))


def partition_succeeded(run: str = "") -> Exists:
    """A condition: it has a partition, and a later run of that succeeded."""
    own = Run.objects.filter(asset=OuterRef("asset"), partition=OuterRef(f"{run}partition"))
    return Exists(own.filter(at__gt=OuterRef(f"{run}at"), status=RunStatus.SUCCESSFUL))


def speaks_for(run: str = "") -> Q:
    """A condition on the runs of a subquery: the outer run has their partition, or none."""
    return Q(IsNull(OuterRef(f"{run}partition"), True)) | Q(partition=OuterRef(f"{run}partition"))
