from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from alerts.detection.smart.configure import compare_settings, follow_settings, store_settings, tidied
from alerts.detection.smart.policy import GLOBAL, Choices, stored_choices
from alerts.facts.catalog.models import Asset
from config.file.draft import Draft
from config.file.entry import Entry
from config.file.session import differences
from config.file.smart_keys import SmartKeys, choices_in, keys_of
from config.file.workflow_keys.group import KeyGroup


class OverrideKeys(Entry):
    smart_alerts: SmartKeys | None = None
    """Its overrides. Whatever these leave out follows the global settings."""


class SmartOverrides(KeyGroup[OverrideKeys]):
    keys = OverrideKeys

    def apply(self, entries: Mapping[Asset, OverrideKeys], draft: Draft) -> None:
        given = {asset: entry for asset, entry in entries.items() if entry.smart_alerts or draft.prune}
        _change({asset: choices_in(entry.smart_alerts) for asset, entry in given.items()}, draft)

    def tried(self, entries: Mapping[Asset, OverrideKeys], draft: Draft) -> dict[int, dict[str, Any]]:
        return {
            asset.pk: {"smart_alerts": keys_of(tidied(choices_in(entry.smart_alerts), asset.pk))}
            for asset, entry in entries.items()
        }

    def prune(self, unlisted: Collection[Asset], draft: Draft) -> None:
        _change(dict.fromkeys(unlisted, Choices()), draft)

    def export(self, workflows: Collection[Asset]) -> dict[int, dict[str, Any]]:
        stored = stored_choices([asset.pk for asset in workflows])
        return {pk: {"smart_alerts": keys_of(choices)} for pk, choices in stored.items() if pk is not GLOBAL}


def _change(wanted: Mapping[Asset, Choices], draft: Draft) -> None:
    changes = compare_settings({asset.pk: choices for asset, choices in wanted.items()})
    changed = [asset for asset in wanted if asset.pk in changes]
    for asset in changed:
        old, new = map(keys_of, changes[asset.pk])
        draft.tell(asset, differences(old, new, prefix="smart_alerts."))
    draft.later_by_asset(store_settings, {asset.pk: changes[asset.pk][1] for asset in changed})
    if known := [asset.pk for asset in changed if not draft.is_first_seen(asset)]:
        draft.later(partial(follow_settings, known))
