from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from alerts.common.durations import read_duration, spell_duration
from alerts.detection.tables.configure import check_limits, save_limits
from alerts.detection.tables.models import Limits
from alerts.detection.tables.tables import limits_of
from config.file.entry import Entry
from config.file.session import Session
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
    save = save_first = staticmethod(save_limits)

    def read(self, entry: LimitKeys, field: str, value: Any, session: Session) -> Any:
        return (read_duration(value) if value else None) if field == "freshness" else value

    def spelt(self, settings: Mapping[int, Limits]) -> dict[int, dict[str, Any]]:
        return {
            pk: limits._asdict() | {"freshness": spell_duration(limits.freshness) if limits.freshness else ""}
            for pk, limits in settings.items()
        }
