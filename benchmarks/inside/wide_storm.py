"""Many failures in one deep lineage, whose owners hear of everything upstream."""

import random
import resource

from django.utils import timezone

from alerts.facts.catalog.models import Asset
from alerts.routing.rules.models import Match
from alerts.routing.storm_summaries import sum_up_storms
from benchmarks.inside import clock
from benchmarks.measure import seconds
from benchmarks.workloads import wide_failures, wide_workflow
from deliveries.courier import Courier
from tests.support.factories import check, make_channel, report
from tests.support.rules import make_rule

LAYERS = 200


def set_up(workflows: int, owners: int, mail: dict[str, object]) -> None:
    """Each workflow reads from two of the layer above, so most have nearly every owner downstream."""
    rng, width = random.Random(1), max(1, workflows // LAYERS)
    assets = Asset.objects.bulk_create(
        Asset(name=wide_workflow(n), source="default", type="pipeline", owners=[f"o{n % owners}@example.com"])
        for n in range(workflows)
    )
    edge = Asset.upstream.through
    edge.objects.bulk_create(
        edge(from_asset=assets[n], to_asset=assets[above])
        for n in range(width, workflows)
        for above in {n - width, (n // width - 1) * width + rng.randrange(width)}
    )
    make_channel("mail", "email", **mail)
    make_rule(
        "Owners",
        filters=[{"name": ["wide_*"]}],
        triggers=[{"pipeline_status": ["failed"]}],
        destinations=[{"internal": "owners", "downstream": "all"}],
    )


def storm(workflows: int, failures: int, seed: int) -> tuple[float, float]:
    """From one report until the last summary of the rest: CPU seconds with the database's, and MB."""
    clock.count_cpu()
    runs = wide_failures(random.Random(seed), failures, workflows)

    def live() -> None:
        report(*runs)
        check()
        Courier().run()  # until the channel's pacing has let every message go
        Match.objects.exclude(sum_up_at=None).update(sum_up_at=timezone.now())
        sum_up_storms()

    return seconds(live, clock.now), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
