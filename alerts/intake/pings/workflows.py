"""Which workflow a ping's address names."""

from collections import defaultdict
from collections.abc import Collection

from alerts.facts.catalog.identity import AssetKey
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset
from alerts.facts.catalog.reporter import Reporter
from deliveries.db.sql import select


class ListedWorkflows:
    def __init__(self, names: Collection[str]) -> None:
        rows = sorted(select(Asset, ["id", *AssetKey._fields], where="name", among=names))
        self.ids = {AssetKey(*fields): pk for pk, *fields in rows}
        self._namesakes = defaultdict(list)
        for key in self.ids:
            if key.type in WORKFLOW_TYPES:
                self._namesakes[key.name, key.environment].append(key)

    def find(self, wanted: AssetKey, reporter: Reporter, any_source: bool) -> AssetKey | None:
        """An address seldom has a source, and then means the workflow of that name, whatever its source."""
        # One that was set up by its name alone takes the first source to report it.
        listed = [key if key.source else wanted for key in self._namesakes[wanted.name, wanted.environment]]
        exact = [key for key in listed if key.source == wanted.source]
        return next(filter(reporter.may_report, exact + listed if any_source else exact), None)
