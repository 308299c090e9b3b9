"""Jobs, schedules and assets as Dagster's code locations define them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from alerts.facts.catalog.models import AssetType
from alerts.intake.sources.jobs import Definition, details, name_of, one_schedule, readable
from alerts.intake.sources.tool import SourceError
from alerts.intake.sources.tools.dagster.api import DagsterApi
from alerts.intake.sources.tools.dagster.shapes import (
    AssetNode,
    DagsterJob,
    DagsterSchedule,
    DagsterTag,
    Described,
    is_hidden,
)
from channels.replies import quote

_SYSTEM_TAGS = ("dagster/", "dagster-", ".dagster/")


def definitions(api: DagsterApi) -> Iterator[list[Definition]]:
    """Raises after the last page if a code location is not loaded, so that its jobs are not retired."""
    entries = api.code_locations()
    repositories = [
        repository for entry in entries if entry.location for repository in entry.location.repositories
    ]
    nodes = [node for repository in repositories for node in repository.asset_nodes if node.is_materializable]
    jobs, schedules = defaultdict(list), defaultdict(list)
    for repository in repositories:
        for job in repository.pipelines:
            if not is_hidden(job.name):
                jobs[job.name].append(job)
        for schedule in repository.schedules:
            schedules[schedule.name if is_hidden(schedule.job_name) else schedule.job_name].append(schedule)
    built = defaultdict(list)
    for node in nodes:
        for name in node.job_names:
            if not is_hidden(name):
                built[name].append(node)
    builders = {node.asset_key.name: node.job_names for node in nodes}
    yield [
        _job(name, jobs[name], schedules[name], built[name], _upstream(built[name], builders))
        for name in sorted(jobs.keys() | schedules.keys())
    ]
    yield [_table(api, node) for node in nodes]
    if missing := [entry.name for entry in entries if not (entry.location and entry.location.is_loaded)]:
        raise SourceError(f"Dagster has not loaded {quote(', '.join(missing), api.settings)}")


def _job(
    name: str,
    namesakes: Sequence[DagsterJob],
    schedules: Sequence[DagsterSchedule],
    assets: Sequence[AssetNode],
    upstream: set[str],
) -> Definition:
    parts: Sequence[Described] = namesakes or schedules
    # Each asset's failure reaches its own owners, so the job's are only those who own them all.
    of_all_assets = set.intersection(*(_owners([node]) for node in assets)) if assets else set()
    described = details(
        owners=_owners([*namesakes, *schedules]) or of_all_assets,
        tags=[tag for part in parts for tag in _tags(part.tags)],
        description=parts[0].description,
        upstream=upstream,
    )
    timetables = [
        (readable(cron, schedule.execution_timezone), schedule.status == "RUNNING")
        for schedule in schedules
        # Several expressions come as the text of a Python list.
        for cron in re.findall(r"'([^']+)'", schedule.cron_schedule) or [schedule.cron_schedule]
    ]
    return Definition(name_of(name), described, *one_schedule(timetables))


def _upstream(assets: Sequence[AssetNode], builders: Mapping[str, list[str]]) -> set[str]:
    """The jobs that build what these assets read, except jobs that also build any of these assets."""
    overlapping = {job for node in assets for job in node.job_names}
    read = {key.name for node in assets for key in node.dependency_keys}
    return {job for name in read for job in builders.get(name, ()) if not is_hidden(job)} - overlapping


def _table(api: DagsterApi, node: AssetNode) -> Definition:
    described = details(
        owners=_owners([node]),
        tags=_tags(node.tags),
        description=node.description,
        upstream=[key.name for key in node.dependency_keys],
        link=api.link_to_asset(node.asset_key),
    )
    return Definition(node.asset_key.name, described, type=AssetType.TABLE)


def _owners(parts: Iterable[Described]) -> set[str]:
    return {owner.email or owner.team for part in parts for owner in part.owners}


def _tags(tags: Iterable[DagsterTag]) -> list[str]:
    own = [tag for tag in tags if not tag.key.startswith(_SYSTEM_TAGS)]
    return [f"{tag.key}:{tag.value}" if tag.value else tag.key for tag in own]
