from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from alerts.common.durations import read_duration, spell_duration
from alerts.detection.expectations.configure import (
    check_terms,
    compare_terms,
    start_terms,
    store_terms,
    terms_of,
)
from alerts.detection.expectations.models import MAX_SCHEDULE, TERM_KEYS, Terms, spelt_terms
from alerts.facts.catalog.models import Asset
from config.file.draft import Draft
from config.file.entry import Entry
from config.file.referents import StoredNames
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

    def read(self, entry: ExpectationKeys, field: str, value: Any, draft: Draft) -> Any:
        if field not in _LENGTHS:
            return value
        return read_duration(value) if value else getattr(self.default, field)

    def spelt(self, settings: Terms, names: StoredNames) -> dict[str, Any]:
        return spelt_terms(settings)

    def store(self, changed: Mapping[Asset, Terms], draft: Draft) -> None:
        draft.later_by_asset(
            start_terms, {a.pk: terms for a, terms in changed.items() if draft.is_first_seen(a)}
        )
        if known := {a.pk: terms for a, terms in changed.items() if not draft.is_first_seen(a)}:
            draft.later(partial(store_terms, compare_terms(known)))
