"""Runs, events and alerts as triggers see them."""

from collections.abc import Container, Mapping
from typing import Any, NamedTuple

from alerts.facts.catalog.changes import WATCHED
from alerts.facts.events.models import CheckStatus, EventType
from alerts.facts.workflows.models import ALERTING, UNDER_WAY, RunStatus
from alerts.incidents.alerts.models import BUILD_KINDS, MONITOR_KINDS, SMART_KINDS, Kind
from alerts.routing.rules.vocabulary import FAILED_ONLY


class TriggerInput(NamedTuple):
    trigger: str  # empty if only a rule without triggers can match it
    values: frozenset[str] = frozenset()
    by_bot: bool = False
    void: str = ""  # why it is no event for any rule
    source: str = ""  # the tool that reported it; a workflow's or a service's own goes before this
    severity: str = ""  # of its alert; the resolver fills it in

    def for_triggers(self) -> "TriggerInput":
        """Without what only filters read."""
        return TriggerInput(self.trigger, self.values, void=self.void)


_COMPLETED = (CheckStatus.SUCCESS, CheckStatus.FAILED, CheckStatus.ABORTED)
# A check that could not run alerts like one that found a problem, unless a rule asks only for those.
_ALSO: dict[str, str] = {CheckStatus.ABORTED: CheckStatus.FAILED, CheckStatus.FAILED: FAILED_ONLY}
# Alerts whose kind says all that a trigger asks. A further kind joins a trigger here.
_OF_KIND: dict[str, TriggerInput] = {
    kind: TriggerInput(trigger, frozenset({value}))
    for kind, trigger, value in [
        (Kind.RUN_FAILED, "pipeline_status", "failed"),
        (Kind.BUILD_FAILED, "build_status", "failed"),
        (Kind.BUILD_SKIPPED, "build_status", "skipped"),
        *((kind, "table_monitors", kind.removeprefix("table_")) for kind in MONITOR_KINDS),
        *((kind, "smart_alerts", kind.name.lower()) for kind in SMART_KINDS),
        (Kind.RUN_MISSED, "run_expectations", "missed"),
        (Kind.RUN_OVERLONG, "run_expectations", "too_long"),
        (Kind.RUN_TOO_SHORT, "run_expectations", "too_short"),
        (Kind.SERVICE_ALERT, "service_alerts", "firing"),
        (Kind.SOURCE_UNREACHABLE, "service_alerts", "unreachable"),
        (Kind.CHANNEL_FAILING, "service_alerts", "channel"),
        (Kind.TOKEN_EXPIRY, "service_alerts", "token"),
    ]
}


def of_run(status: str, will_retry: bool = False) -> TriggerInput:
    if status in ALERTING:
        return (
            TriggerInput("", void="The orchestrator will retry it")
            if will_retry
            else _OF_KIND[Kind.RUN_FAILED]
        )
    return TriggerInput("pipeline_status", frozenset({RunStatus.PENDING if status in UNDER_WAY else status}))


def of_change(fields: Container[str], by_bot: bool = False) -> TriggerInput:
    return TriggerInput("asset_changes", frozenset(name for name in WATCHED if name in fields), by_bot)


def of_event(
    type: str,
    status: str = "",
    by_bot: bool = False,
    changes: Mapping[str, Any] | None = None,
    repeats_status: bool = False,
) -> TriggerInput:
    if type == EventType.ASSET_CHANGE:
        return of_change(changes or (), by_bot)
    if type == EventType.TABLE_METRICS:
        return TriggerInput("metric_updates", by_bot=by_bot)
    if type == EventType.TABLE_BUILD:
        return TriggerInput("", void="A build's count is only for the table's monitors")
    if type == EventType.SCHEMA:
        ways = frozenset(way for way in ("added", "deleted", "updated") if changes and changes.get(way))
        return TriggerInput("schema_changes", ways, by_bot, "" if ways else "The snapshot changed no column")

    values = frozenset({status, _ALSO.get(status, status)})
    if type == EventType.CONTRACT_STATUS:
        void = "The contract's status did not change" if repeats_status else ""
        return TriggerInput("contract_status", values, by_bot, void)
    unfinished = type == EventType.SUITE_RUN and status not in _COMPLETED
    return TriggerInput(
        "test_case_status", values, by_bot, "The suite did not complete" if unfinished else ""
    )


def needs_details(kind: str) -> bool:
    return kind not in _OF_KIND or kind in BUILD_KINDS or kind in MONITOR_KINDS


def of_alert(kind: str, details: Mapping[str, Any]) -> TriggerInput:
    if kind == Kind.RUN_STATUS:
        return of_run(details["status"])
    if "event_type" in details:
        what = of_event(details["event_type"], details.get("status", ""), details["is_bot"], details)
    else:
        what = (_OF_KIND.get(kind) or TriggerInput(""))._replace(by_bot=details.get("is_bot", False))
    return what._replace(source=details.get("source", ""))
