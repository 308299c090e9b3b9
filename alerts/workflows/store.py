"""Storing run reports, in the same few statements for one or for thousands."""

from collections.abc import Sequence
from functools import reduce

from alerts.catalog.describe import Description, describe_assets
from alerts.catalog.identity import AssetKey, asset_ids
from alerts.catalog.reports import DETAILS
from alerts.intake.backlog import await_judgement
from alerts.intake.fields import arrival_times
from alerts.workflows.facts import RunFacts, facts_of, merge
from alerts.workflows.models import Run
from alerts.workflows.reports import RunReport
from deliveries.sql import insert_rows, matching, update_rows, writing

Identity = tuple[int, str, int]
_IDENTITY = ("asset", "run_id", "attempt")


def store_runs(reports: Sequence[RunReport]) -> None:
    keys = [AssetKey(report.workflow, report.source, report.type) for report in reports]
    with writing():
        assets = asset_ids(keys)
        reported: dict[Identity, list[RunFacts]] = {}
        descriptions = []
        for report, key, now in zip(reports, keys, arrival_times(len(reports)), strict=True):
            facts = facts_of(report, now)
            reported.setdefault((assets[key], report.run_id, report.attempt), []).append(facts)
            if not DETAILS.isdisjoint(report.__pydantic_fields_set__):  # the public name costs a call
                descriptions.append(Description(key, report.source, facts.at, report))
        describe_assets(descriptions)

        # Sorted, so that two requests cannot each wait for a row of the other.
        rows = [identity + reduce(merge, reported[identity]) for identity in sorted(reported)]
        created = insert_rows(Run, [*_IDENTITY, *RunFacts._fields], rows, returning=["id", *_IDENTITY])
        changed = [row[0] for row in created]
        if len(created) < len(rows):
            for row in created:
                del reported[row[1:]]
            changed += _merge_into_stored(reported)
        await_judgement("run", changed)


def _merge_into_stored(reported: dict[Identity, list[RunFacts]]) -> list[int]:
    stored = Run.objects.filter(id__in=matching(Run, _IDENTITY, list(reported))).order_by("id")
    updates = []
    for pk, asset_id, run_id, attempt, *rest in stored.select_for_update(no_key=True).values_list(
        "id", *_IDENTITY, *RunFacts._fields
    ):
        known = RunFacts(*rest)
        merged = reduce(merge, reported[asset_id, run_id, attempt], known)
        if merged != known:
            updates.append((pk, *merged))
    update_rows(Run, ["id", *RunFacts._fields], updates)
    return [update[0] for update in updates]
