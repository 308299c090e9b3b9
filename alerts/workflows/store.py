"""Storing run reports, in the same few statements for one or for thousands."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

from django.db.models import QuerySet

from alerts.catalog.describe import Description, describe_assets
from alerts.catalog.identity import AssetKey, asset_ids
from alerts.catalog.reports import DETAILS
from alerts.intake.backlog import await_judgement
from alerts.intake.fields import arrival_times
from alerts.workflows.facts import RunFacts, facts_of, merge
from alerts.workflows.models import UNDER_WAY, Run
from alerts.workflows.reports import BareRunReport, RunReport
from alerts.workflows.steps import assets_of, error_of, replace_steps, step_rows
from deliveries.sql import insert_rows, matching, update_rows, writing

Identity = tuple[int, str, int]
Combine = Callable[[RunFacts, RunFacts], RunFacts]
_IDENTITY = ("asset", "run_id", "attempt")
_FIELDS = (*_IDENTITY, *RunFacts._fields)
_IF_KNOWN = "(asset_id, run_id, attempt) DO NOTHING"  # named, or PostgreSQL would look up each id too


def store_runs(reports: Sequence[BareRunReport], combine: Combine = merge) -> None:
    keys = [AssetKey(report.workflow, report.source, report.type) for report in reports]
    with writing():
        assets = asset_ids(keys)
        reported: dict[Identity, list[RunFacts]] = {}
        descriptions, steps = [], {}
        for report, key, now in zip(reports, keys, arrival_times(len(reports)), strict=True):
            facts = facts_of(report, now)
            identity = assets[key], report.run_id, report.attempt
            if type(report) is not BareRunReport and isinstance(report, RunReport):  # `isinstance` is slow
                if not DETAILS.isdisjoint(report.model_fields_set):
                    descriptions.append(Description(key, report.source, facts.at, report))
                if report.steps is not None and report.status not in UNDER_WAY:
                    steps[identity] = step_rows(report.steps, report.source)
                    facts = facts._replace(error=facts.error or error_of(report.steps))
            reported.setdefault(identity, []).append(facts)
        describe_assets(descriptions)
        step_assets = assets_of(steps.values())

        changed: list[int] = []
        while reported:  # again only for a run that retention deleted between the two statements
            # Sorted, so that two requests cannot each wait for a row of the other.
            rows = [identity + reduce(combine, reported[identity]) for identity in sorted(reported)]
            created = insert_rows(Run, _FIELDS, rows, on_conflict=_IF_KNOWN, returning=["id", *_IDENTITY])
            changed += [row[0] for row in created]
            if len(created) == len(rows):
                break
            for row in created:
                del reported[row[1:]]
            changed += _merge_into_stored(reported, combine)
        if steps:
            runs = _stored(steps).values_list("id", *_IDENTITY)
            replace_steps({run[0]: steps[run[1:]] for run in runs}, step_assets)
        await_judgement("run", changed)


def _stored(identities: Iterable[Identity]) -> QuerySet[Run]:
    return Run.objects.filter(id__in=matching(Run, _IDENTITY, list(identities))).order_by("id")


def _merge_into_stored(reported: dict[Identity, list[RunFacts]], combine: Combine) -> list[int]:
    """Takes the runs that it finds out of `reported`, and returns those that changed."""
    stored = _stored(reported)
    updates = []
    for pk, asset_id, run_id, attempt, *rest in stored.select_for_update(no_key=True).values_list(
        "id", *_FIELDS
    ):
        known = RunFacts(*rest)
        merged = reduce(combine, reported.pop((asset_id, run_id, attempt)), known)
        if merged != known:
            updates.append((pk, *merged))
    update_rows(Run, ["id", *RunFacts._fields], updates)
    return [update[0] for update in updates]
