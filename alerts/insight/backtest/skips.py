"""Skipped tables that got no alert, because no rule asked for one then."""

from collections.abc import Iterator, Mapping
from typing import Any

from alerts.detection.builds.findings import key_of
from alerts.incidents.alerts.models import Alert, Kind
from alerts.incidents.alerts.signatures import signature_of
from alerts.insight.backtest.history import SKIP_TRAITS, History, ReplayedAlert


def unraised_skips(history: History, sorts: Mapping[tuple[Any, ...], int]) -> Iterator[ReplayedAlert]:
    """Only a table's latest build is kept, so each is taken to end with its run's failure."""
    if not sorts:
        return
    steps = history.skips.filter(asset__among={asset_id for asset_id, *_ in sorts})
    skips = set(steps.values_list("run", *SKIP_TRAITS))
    alerts = Alert.objects.filter(run__among={run_id for run_id, *_ in skips})
    raised = set(alerts.exclude(kind=Kind.RUN_FAILED).values_list("run", "asset"))
    times = ("occurred_at", "raised_at", "resolved_at", "recovered_at")
    runs = {
        row.run: row for row in alerts.filter(kind=Kind.RUN_FAILED).values_list("run", *times, named=True)
    }
    signature = signature_of(Kind.BUILD_SKIPPED, "", "", "")
    for run_id, asset_id, *traits in sorted(skips):
        sort = sorts.get((asset_id, *traits))
        if sort is not None and (run := runs.get(run_id)) and (run_id, asset_id) not in raised:
            key = key_of(Kind.BUILD_SKIPPED, run_id, asset_id)
            yield ReplayedAlert(
                key, sort, signature=signature, **{name: getattr(run, name) for name in times}
            )
