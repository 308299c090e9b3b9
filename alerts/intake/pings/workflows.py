"""Which workflow a ping's address names."""

from alerts.facts.catalog.identity import AssetKey
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset
from alerts.facts.catalog.reporter import Reporter
from deliveries.db.sql import select


def listed_workflow(wanted: AssetKey, reporter: Reporter, *, any_source: bool) -> AssetKey | None:
    """An address seldom has a source, and then means the workflow of that name, whatever its source."""
    rows = select(Asset, ["id", *AssetKey._fields], where="name", among=[wanted.name])
    namesakes = [AssetKey(*fields) for _, *fields in sorted(rows)]
    workflows = [
        key if key.source else wanted  # one that was set up by name takes the first source to report it
        for key in namesakes
        if key.type in WORKFLOW_TYPES and key.environment == wanted.environment
    ]
    exact = [key for key in workflows if key.source == wanted.source]
    others = [key for key in workflows if any_source]
    return next(filter(reporter.may_report, exact + others), None)
