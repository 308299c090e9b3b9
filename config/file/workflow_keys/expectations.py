from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Annotated, Any

from django.core.exceptions import ValidationError
from pydantic import Field

from alerts.common.durations import read_duration, spell_duration
from alerts.detection.expectations.configure import check_terms, save_terms, terms_of
from alerts.detection.expectations.models import MAX_SCHEDULE, Terms
from alerts.facts.catalog.models import Asset
from config.file.entry import Entry
from config.file.session import Session, differences
from config.file.values import Length, Line, Zone
from config.file.workflow_keys.group import KeyGroup, tell

_KEYS = {name: f"{name}_duration" if name in ("longest", "shortest") else name for name in Terms._fields}
_LENGTHS = ("grace", "longest", "shortest")


class ExpectationKeys(Entry):
    schedule: Annotated[Line, Field(max_length=MAX_SCHEDULE)] = ""
    """When runs start: a cron expression such as "0 2 * * *", or an interval such as every 15m."""
    timezone: Zone = Terms().timezone
    """The zone of the schedule."""
    grace: Length = spell_duration(Terms().grace)
    """How late a run may start."""
    longest_duration: Length = ""
    """Alerts while a run is still going past this, such as 1h 30m."""
    shortest_duration: Length = ""
    """Alerts when a run succeeds sooner than this."""
    paused: bool = False
    """A paused workflow expects nothing."""


class Expectations(KeyGroup[ExpectationKeys]):
    keys = ExpectationKeys

    def apply(self, entries: Mapping[Asset, ExpectationKeys], session: Session) -> None:
        stored = terms_of([asset.pk for asset in entries])
        wanted = {}
        for asset, entry in entries.items():
            given = {
                name: _read(name, getattr(entry, key)) for name, key in _KEYS.items() if entry.given(key)
            }
            terms = (Terms() if session.prune else stored[asset.pk])._replace(**given)
            try:
                check_terms(terms)
            except ValidationError as invalid:
                session.refuse_invalid(entry, invalid, _KEYS)
            else:
                wanted[asset] = terms
        _save(wanted, stored, session)

    def prune(self, unlisted: Collection[Asset], session: Session) -> None:
        _save(dict.fromkeys(unlisted, Terms()), terms_of([asset.pk for asset in unlisted]), session)

    def export(self, workflows: Collection[Asset]) -> dict[int, dict[str, Any]]:
        stored = terms_of([asset.pk for asset in workflows])
        return {pk: ExpectationKeys.written(**_keys_of(terms)) for pk, terms in stored.items()}


def _read(name: str, value: Any) -> Any:
    if name not in _LENGTHS:
        return value
    return read_duration(value) if value else getattr(Terms(), name)


def _keys_of(terms: Terms) -> dict[str, Any]:
    return {
        _KEYS[name]: spell_duration(value) if isinstance(value, timedelta) else "" if value is None else value
        for name, value in terms._asdict().items()
    }


def _save(wanted: Mapping[Asset, Terms], stored: Mapping[int, Terms], session: Session) -> None:
    changed = {asset: terms for asset, terms in wanted.items() if terms != stored[asset.pk]}
    save_terms({asset.pk: terms for asset, terms in changed.items()})
    for asset, terms in changed.items():
        old, new = _keys_of(stored[asset.pk]), _keys_of(terms)
        tell(session, asset, differences(old, new), audit=False)
