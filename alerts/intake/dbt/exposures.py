"""Exposures, as the server takes them from a project's report."""

from collections.abc import Iterator, Sequence

from alerts.facts.catalog.models import Asset, AssetType
from alerts.facts.catalog.reporter import Reporter
from alerts.facts.events.reports import AssetReport, EventReportBase
from alerts.facts.workflows.reports import RunReport
from alerts.intake.dbt.project import exposure_name, source_of


def with_exposures_settled(
    events: Sequence[EventReportBase], runs: Sequence[RunReport], reporter: Reporter
) -> list[EventReportBase]:
    """A token that is limited to its tables' names must not lose the whole report over a dashboard's."""
    return [
        event
        for event in (*events, *_removed(runs))
        if not (isinstance(event, AssetReport) and event.asset_type == AssetType.EXPOSURE)
        or reporter.may_report(event.asset_key())
    ]


def _removed(runs: Sequence[RunReport]) -> Iterator[AssetReport]:
    """One that has left its project depends on nothing, so no incident names it or tells its owners."""
    latest = {(run.manifest.project, run.environment): run for run in runs if run.manifest}
    if not latest:
        return
    linked = Asset.objects.filter(type=AssetType.EXPOSURE, upstream__isnull=False).distinct()
    known = list(linked.only("name", "environment"))
    for (project, environment), run in latest.items():
        assert run.manifest
        steps, prefix = set(run.manifest.steps), exposure_name(project, "")
        for one in known:
            is_its = one.environment == environment and one.name.startswith(prefix)
            if is_its and f"exposure {one.name.removeprefix(prefix)}" not in steps:
                yield AssetReport(
                    name=one.name,
                    asset_type=AssetType.EXPOSURE,
                    source=source_of(project),
                    environment=environment,
                    at=run.ended_at,
                    upstream=[],
                )
