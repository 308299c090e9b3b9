from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from alerts.common.durations import read_duration, spell_duration
from alerts.detection.tables.configure import check_limits, store_limits
from alerts.detection.tables.models import Limits
from alerts.detection.tables.tables import limits_of
from alerts.facts.catalog.models import Asset
from config.file.draft import Draft
from config.file.entry import Entry
from config.file.referents import StoredNames
from config.file.values import Holidays, Length, Names, Zone
from config.file.workflow_keys.settings import SettingsGroup


class LimitKeys(Entry):
    freshness: Length = ""
    """A table is stale this long after its last load, such as 26h. It replaces what is learnt."""
    min_rows: Annotated[int | None, BeforeValidator(lambda given: None if given == "" else given)] = None
    """The fewest rows that a load of a table may have. It replaces what is learnt."""
    watch_metrics: Names = []
    """Which of a table's reported metrics get a monitor: names, or patterns such as *.null_count."""
    holidays: Holidays = []
    """Days on which a table's loads are not judged. By default, those of the workflow that loads it."""
    timezone: Zone | Literal[""] = ""
    """The zone of a table's days. By default, that of the workflow that loads it."""


class TableLimits(SettingsGroup[LimitKeys]):
    keys = LimitKeys
    default = Limits()
    names = {name: name for name in Limits._fields}
    stored = staticmethod(limits_of)
    check = staticmethod(check_limits)

    def read(self, entry: LimitKeys, field: str, value: Any, draft: Draft) -> Any:
        return (read_duration(value) if value else None) if field == "freshness" else value

    def spelt(self, settings: Limits, names: StoredNames) -> dict[str, Any]:
        freshness = spell_duration(settings.freshness) if settings.freshness else ""
        return settings._asdict() | {"freshness": freshness}

    def store(self, changed: Mapping[Asset, Limits], draft: Draft) -> None:
        draft.later_by_asset(store_limits, {asset.pk: limits for asset, limits in changed.items()})
