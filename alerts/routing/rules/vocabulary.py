"""The sources, filters, triggers and internal destinations, and which of them go together."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from alerts.facts.catalog.changes import WATCHED
from alerts.facts.catalog.models import WORKFLOW_TYPES, AssetType
from channels.message import Severity
from channels.wording import label

SOURCES: dict[str, str] = {kind.value: kind.label.title() for kind in AssetType}

_ALL = frozenset(SOURCES)
_WORKFLOWS = frozenset(WORKFLOW_TYPES)
_DATA = _ALL - {AssetType.SERVICE}


class Term(NamedTuple):
    label: str
    sources: frozenset[str]
    values: Mapping[str, str] = {}  # its choices, with their labels
    hint: str = ""


def _labelled(*values: str) -> dict[str, str]:
    return {value: label(value) for value in values}


FILTERS = {
    "name": Term("Entity name", _ALL, hint="Names, or patterns such as fin_*"),
    "owner": Term("Owner", _ALL, hint="Email addresses or team names"),
    "domain": Term("Domain", _ALL, hint="Domains"),
    "tag": Term("Tag", _ALL, hint="Tags"),
    "severity": Term("Alert severity", _ALL, _labelled(*Severity.values)),
    "source": Term("Source tool", _ALL, hint="As reported, such as dbt or airflow"),
    "environment": Term("Environment", _ALL, hint="Names, or patterns such as pr_*"),
    "bot": Term("Updater is a bot", _DATA),
}

FAILED_ONLY = "failed_only"
_RESULTS = _labelled("success", "failed") | {FAILED_ONLY: "Found a problem"} | _labelled("aborted", "queued")

TRIGGERS = {
    "schema_changes": Term(
        "Schema Changes",
        frozenset({AssetType.TABLE, AssetType.TOPIC, AssetType.CONTAINER}),
        {change: f"Columns {change}" for change in ("added", "deleted", "updated")},
    ),
    "test_case_status": Term(
        "Test Case Status",
        frozenset({AssetType.TEST_CASE, AssetType.TEST_SUITE}),
        _RESULTS,
        "Every matching result fires. Failed is either: the test found a problem, or was aborted.",
    ),
    "pipeline_status": Term(
        "Pipeline Status",
        _WORKFLOWS,
        _labelled("successful", "failed", "pending", "skipped"),
        "Failed includes aborted, running with errors and partial success. Pending includes running.",
    ),
    "build_status": Term(
        "Build Status",
        frozenset({AssetType.TABLE}),
        _labelled("failed", "skipped"),
        "Of the model or step that builds the table. Skipped means that something before it failed.",
    ),
    "table_monitors": Term(
        "Table Monitors",
        frozenset({AssetType.TABLE}),
        {"stale": "Stale", "volume": "Unusual volume", "metric": "Unusual metric"},
        "By the table's own history, or by its fixed limits.",
    ),
    "metric_updates": Term("Metric Updates", frozenset({AssetType.TABLE})),
    "contract_status": Term(
        "Contract Status",
        frozenset({AssetType.DATA_CONTRACT}),
        _RESULTS | _labelled("running", "skipped"),
        "Only a change fires. Failed is either: the check found a problem, or was aborted.",
    ),
    "smart_alerts": Term(
        "Smart Alerts",
        _WORKFLOWS,
        _labelled("latency_threshold", "row_count_drift", "stall", "throughput", "latency_pattern"),
    ),
    "run_expectations": Term("Run Expectations", _WORKFLOWS, _labelled("missed", "too_long", "too_short")),
    "asset_changes": Term(
        "Asset Changes",
        _DATA,
        _labelled(*WATCHED),
        "By a tool, on a page or by the configuration file. A first description is no change.",
    ),
    "service_alerts": Term(
        "Service Alerts",
        frozenset({AssetType.SERVICE}),
        {
            "firing": "Firing in Alertmanager",
            "unreachable": "Source unreachable",
            "channel": "Channel failing",
            "token": "Token expiry",
        },
    ),
}
# A rule without triggers does not get these.
ONLY_BY_NAME = frozenset({"asset_changes"})

INTERNAL = {
    "admins": Term("Admins", _ALL),
    "owners": Term("Owners", _ALL),
    "followers": Term("Followers", _DATA),
    "assignees": Term("Assignees", _DATA),
    "mentions": Term("Mentions", _DATA),
    "channels": Term("Named channels", _ALL),
    "teams": Term("Teams", _ALL),
    "users": Term("Users", _ALL),
}
ROLES = ("owners", "followers", "assignees", "mentions")
# These are fields of an asset, so downstream assets have them too.
OF_ASSETS = (*ROLES, "channels")


def triggers_for(sources: Collection[str]) -> dict[str, Term]:
    return {key: term for key, term in TRIGGERS.items() if not term.sources.isdisjoint(sources)}


def internal_for(sources: Collection[str]) -> dict[str, Term]:
    return {key: term for key, term in INTERNAL.items() if not term.sources.isdisjoint(sources)}
