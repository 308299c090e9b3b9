from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from alerts.common.durations import read_duration, spell_duration
from alerts.detection.expectations.configure import check_terms, save_terms, start_terms, terms_of
from alerts.detection.expectations.models import MAX_SCHEDULE, TERM_KEYS, Terms, spelt_terms
from config.file.entry import Entry
from config.file.session import Session
from config.file.values import Holidays, Length, Line, Zone
from config.file.workflow_keys.settings import SettingsGroup

_LENGTHS = ("grace", "longest", "shortest")


class ExpectationKeys(Entry):
    schedule: Annotated[Line, Field(max_length=MAX_SCHEDULE)] = ""
    """When runs start: a cron expression such as "0 2 * * *", or an interval such as every 15m."""
    timezone: Zone = Terms().timezone
    """The zone of the schedule and the holidays."""
    holidays: Holidays = []
    """Days without runs or stalls: countries, regions and dates, such as IT, US-CA or 2027-12-24."""
    grace: Length = spell_duration(Terms().grace)
    """How late a run may start."""
    longest_duration: Length = ""
    """Alerts while a run is still going past this, such as 1h 30m."""
    shortest_duration: Length = ""
    """Alerts when a run succeeds sooner than this."""
    paused: bool = False
    """A paused workflow expects nothing."""


class Expectations(SettingsGroup[ExpectationKeys]):
    keys = ExpectationKeys
    default = Terms()
    names = TERM_KEYS
    stored = staticmethod(terms_of)
    check = staticmethod(check_terms)
    save = staticmethod(save_terms)
    save_first = staticmethod(start_terms)

    def read(self, entry: ExpectationKeys, field: str, value: Any, session: Session) -> Any:
        if field not in _LENGTHS:
            return value
        return read_duration(value) if value else getattr(self.default, field)

    def spelt(self, settings: Mapping[int, Terms]) -> dict[int, dict[str, Any]]:
        return {pk: spelt_terms(terms) for pk, terms in settings.items()}
