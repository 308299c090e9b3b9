"""Which settings are in force for an entity: built in, then global, then its pipeline's own."""

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Final, NamedTuple

from django.db.models import Q

from alerts.detection.expectations.models import Expectation
from alerts.detection.smart.detectors import DetectorSettings, Engine
from alerts.detection.smart.models import SmartSettings
from alerts.facts.catalog.models import Asset
from deliveries.days_off import DaysOff
from deliveries.windows import HolidayWindow

GLOBAL: Final = None  # in place of a pipeline's id
MOST_LISTED = 10_000  # monitored entities in one list
UNMONITORED = Engine(DetectorSettings(enabled=False))


class Choices(NamedTuple):
    """What people have set, globally or for one pipeline."""

    overrides: Mapping[str, Any] = {}
    entities: Sequence[str] = ()


class DetectorPolicy:
    def __init__(
        self, settings: DetectorSettings, entities: Sequence[str], days_off: DaysOff | None = None
    ) -> None:
        self.settings = settings
        self.entities = entities
        self._engine = Engine(settings, days_off)

    def under(self, choices: Choices) -> "DetectorPolicy":
        settings = self.settings.with_overrides(choices.overrides)
        return DetectorPolicy(settings, choices.entities or self.entities, self._engine.calendar.days_off)

    def resting_on(self, holidays: HolidayWindow) -> "DetectorPolicy":
        """Days are those of the holidays' zone, unless the smart alerts have been given their own."""
        has_zone = self.settings.seasonal_timezone != BUILT_IN.settings.seasonal_timezone
        settings = self.settings.with_overrides({"seasonal_timezone": None if has_zone else holidays.zone})
        return DetectorPolicy(settings, self.entities, holidays.days_off)

    def engine_for(self, key: str, name: str) -> Engine:
        return self._engine if self.settings.enabled and self._lists(key, name) else UNMONITORED

    def _lists(self, key: str, name: str) -> bool:
        if not self.entities:
            return True
        words = {key.casefold(), (name or key).casefold()}
        return not words.isdisjoint(self._names) or any(
            fnmatchcase(word, pattern) for pattern in self._patterns for word in words
        )

    @cached_property
    def _names(self) -> set[str]:
        return {entry.casefold() for entry in self.entities}

    @cached_property
    def _patterns(self) -> list[str]:
        return [entry for entry in self._names if "*" in entry or "?" in entry]


BUILT_IN = DetectorPolicy(DetectorSettings(), ())


def stored_choices(asset_ids: Collection[int]) -> dict[int | None, Choices]:
    """The global choices, and those of each of these pipelines that has any."""
    rows = SmartSettings.objects.filter(Q(asset__isnull=True) | Q(asset__among=asset_ids))
    stored = {pk: Choices(*rest) for pk, *rest in rows.values_list("asset", *Choices._fields)}
    return {GLOBAL: Choices()} | stored


def global_policy() -> DetectorPolicy:
    return BUILT_IN.under(stored_choices(())[GLOBAL])


def policies_of(
    asset_ids: Collection[int], unsaved: Mapping[int | None, Choices] | None = None
) -> dict[int, DetectorPolicy]:
    choices = stored_choices(asset_ids) | dict(unsaved or {})
    shared = BUILT_IN.under(choices[GLOBAL])
    policies = {pk: shared.under(choices[pk]) if pk in choices else shared for pk in asset_ids}
    for expected in Expectation.objects.filter(asset__among=asset_ids).exclude(holidays=[]):
        policies[expected.pk] = policies[expected.pk].resting_on(expected.holiday_window)
    suspended = (
        Q(expectation__paused=True) | Q(expectation__declared_paused=True) | Q(retired_at__isnull=False)
    )
    for pk in Asset.objects.filter(suspended, id__among=asset_ids).values_list("pk", flat=True):
        policies[pk] = policies[pk].under(Choices({"stall_enabled": False}))
    return policies
