"""Questions about the attempts of one run."""

from datetime import UTC, datetime

from django.db.models import Exists, OuterRef, Value
from django.db.models.functions import Coalesce

from alerts.common.slow_clocks import SLOW_CLOCK
from alerts.facts.workflows.models import Run, RunStatus

_EVER = Value(datetime.fromtimestamp(0, UTC))


def retried_well(run: str = "") -> Exists:
    """A condition: this attempt or a later one succeeded. `run` is the path to the attempt, as `run__`."""
    attempts = Run.objects.filter(asset=OuterRef("asset"), run_id=OuterRef(f"{run}run_id"))
    # Where a run id is used again and again, retention frees its first numbers for new attempts.
    attempts = attempts.filter(at__gte=Coalesce(OuterRef(f"{run}started_at"), _EVER) - SLOW_CLOCK)
    return Exists(attempts.filter(attempt__gte=OuterRef(f"{run}attempt"), status=RunStatus.SUCCESSFUL))
