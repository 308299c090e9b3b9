from datetime import timedelta
from itertools import pairwise

from django.utils import timezone

from alerts.incidents.alerts.models import Alert
from alerts.routing.source import describe
from tests.support.factories import make_workflow, run

DOWN = 'OperationalError: connection to server at "db.example.com", port 5432 failed: Connection refused'


def chain(*names):
    workflows = [make_workflow(name) for name in names]
    for above, below in pairwise(workflows):
        below.upstream.add(above)


def ran(workflow, minute, status="failed", error="", lasting=1):
    """A run that ended so many minutes into the last 20 hours."""
    ended = timezone.now() - timedelta(hours=20) + timedelta(minutes=minute)
    started = ended - timedelta(minutes=lasting)
    return run(workflow, status, error=error, started_at=started.isoformat(), ended_at=ended.isoformat())


def incidents():
    """Each cause's asset with its followers' assets, as messages would have them."""
    items = describe(list(Alert.objects.values_list("id", flat=True)))
    return sorted(
        (root.asset.name, sorted(item.asset.name for item in items.values() if item.caused_by == root.id))
        for root in items.values()
        if root.caused_by is None
    )
