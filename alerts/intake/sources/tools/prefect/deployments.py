"""Deployments as they are defined, and the automations that start one when another has run."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from alerts.detection.expectations.schedules import Schedule
from alerts.intake.sources.jobs import Definition, details, name_of, one_schedule, readable
from alerts.intake.sources.tools.prefect.api import Deployment, PrefectApi, PrefectSchedule, PrefectTrigger
from alerts.intake.sources.web import suppress_refusal

# Prefect has no owners, so they are read from this label and from tags such as owner:finance.
_OWNER = "owner"


def definitions(api: PrefectApi) -> list[Definition]:
    deployments = api.deployments()
    upstream = None  # stays unknown if the automations may not be read
    if deployments:
        with suppress_refusal(403, 404):
            upstream = _upstream(api, deployments)
    found = []
    for name, deployment in deployments.items():
        tagged = [tag.partition(":") for tag in deployment.tags]
        owners = [value for key, _, value in tagged if key == _OWNER]
        schedule, all_off = one_schedule([(_schedule(s.schedule), s.active) for s in deployment.schedules])
        described = details(
            owners=owners + str((deployment.labels or {}).get(_OWNER, "")).split(","),
            tags=deployment.tags,
            description=deployment.description,
            upstream=None if upstream is None else upstream[deployment.id],
            link=api.link_to_deployment(deployment),
        )
        found.append(Definition(name_of(name), described, schedule, deployment.paused or all_off))
    return found


def _schedule(schedule: PrefectSchedule) -> Schedule | None:
    if isinstance(schedule.interval, float):
        return readable(f"every {schedule.interval:.0f}s", schedule.timezone)
    # Without `day_or`, a day must fit both of its fields, which cron cannot say.
    if schedule.cron and (schedule.day_or or "*" in schedule.cron.split()[2::2]):
        return readable(schedule.cron, schedule.timezone)
    return None


def _upstream(api: PrefectApi, deployments: Mapping[str, Deployment]) -> defaultdict[str, set[str]]:
    """By a deployment's id, the names of those whose runs start it."""
    named = defaultdict(list)
    for name, deployment in deployments.items():
        named["prefect.resource.id", f"prefect.deployment.{deployment.id}"].append(name)
        named["prefect.resource.name", deployment.name].append(name)
    upstream: defaultdict[str, set[str]] = defaultdict(set)
    for automation in api.automations():
        # Deployments of different flows often share a name, which then says nothing.
        awaited = {named[label][0] for label in _awaited(automation.trigger) if len(named[label]) == 1}
        for action in automation.actions if automation.enabled else ():
            if action.type == "run-deployment" and action.deployment_id:
                upstream[action.deployment_id] |= awaited
    return upstream


def _awaited(trigger: PrefectTrigger) -> Iterator[tuple[str, str]]:
    """The labels of the resources whose completed runs it waits for."""
    for part in trigger.triggers:
        yield from _awaited(part)
    if "prefect.flow-run.Completed" in trigger.expect:
        related = trigger.match_related
        for labels in related if isinstance(related, list) else [related]:
            if labels.get("prefect.resource.role", "deployment") == "deployment":
                for label, values in labels.items():
                    yield from ((label, value) for value in ([values] if isinstance(values, str) else values))
