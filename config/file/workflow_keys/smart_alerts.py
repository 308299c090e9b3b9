from collections.abc import Collection, Mapping
from typing import Any

from alerts.detection.smart.configure import save_settings, start_settings, tidied
from alerts.detection.smart.policy import GLOBAL, Choices, stored_choices
from alerts.facts.catalog.models import Asset
from config.file.entry import Entry
from config.file.session import Session, differences
from config.file.smart_keys import SmartKeys, choices_in, keys_of
from config.file.workflow_keys.group import KeyGroup, tell


class OverrideKeys(Entry):
    smart_alerts: SmartKeys | None = None
    """Its overrides. Whatever these leave out follows the global settings."""


class SmartOverrides(KeyGroup[OverrideKeys]):
    keys = OverrideKeys

    def apply(self, entries: Mapping[Asset, OverrideKeys], session: Session) -> None:
        given = {asset: entry for asset, entry in entries.items() if entry.smart_alerts or session.prune}
        _save({asset: choices_in(entry.smart_alerts) for asset, entry in given.items()}, session)

    def start(self, entries: Mapping[Asset, OverrideKeys], session: Session) -> None:
        wanted = {asset.pk: tidied(choices_in(e.smart_alerts), asset.pk) for asset, e in entries.items()}
        start_settings(wanted)
        for asset in entries:
            tell(session, asset, differences({}, keys_of(wanted[asset.pk]), prefix="smart_alerts."))

    def prune(self, unlisted: Collection[Asset], session: Session) -> None:
        _save(dict.fromkeys(unlisted, Choices()), session)

    def export(self, workflows: Collection[Asset]) -> dict[int, dict[str, Any]]:
        stored = stored_choices([asset.pk for asset in workflows])
        return {pk: {"smart_alerts": keys_of(choices)} for pk, choices in stored.items() if pk is not GLOBAL}


def _save(wanted: Mapping[Asset, Choices], session: Session) -> None:
    changes = save_settings({asset.pk: choices for asset, choices in wanted.items()})
    for asset in wanted:
        if asset.pk in changes:
            old, new = map(keys_of, changes[asset.pk])
            tell(session, asset, differences(old, new, prefix="smart_alerts."), audit=False)
