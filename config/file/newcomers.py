"""Giving a workflow what the patterns say, once, when it is first seen."""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Any

import orjson

from alerts.accounts.audit.actor import acting_as
from alerts.facts.catalog.identity import Newcomer
from alerts.facts.catalog.models import Asset
from config.file.document import Document
from config.file.draft import Draft
from config.file.entry import Entry, combined
from config.file.patterns import Keys, departures, stored_patterns
from config.file.problems import Path
from config.file.session import Session
from config.file.workflow_keys import KEY_GROUPS, exported_keys

logger = logging.getLogger(__name__)

_ACTOR = "a pattern of the configuration file"
_AllKeys = combined("AllKeys", *(group.keys for group in KEY_GROUPS))


class _Unattended(Draft):
    """Two patterns may be sound alone and clash together. That must not cost the report."""

    def __init__(self) -> None:
        super().__init__(Session(Document(b"", {}), prune=False))

    def is_first_seen(self, asset: Asset) -> bool:
        return True

    def refuse(self, entry: Entry, path: Path, message: str) -> None:
        logger.warning("A new workflow did not get all that its patterns give. %s", message)


def welcome(newcomers: Sequence[Newcomer]) -> None:
    patterns = stored_patterns()
    draft = _Unattended()
    by_id = draft.catalog.by_id(pk for one in newcomers for pk in (one.id, one.like) if pk)
    given = {one: keys for one in newcomers if (keys := patterns.keys_for(by_id[one.id]))}
    if not given:
        return
    models = {by_id[one.like] for one in given if one.like}
    own = exported_keys(models) if models else {}
    entry_of = cache(lambda text: _AllKeys.model_validate(orjson.loads(text)))
    entries: dict[Asset, Any] = {}
    for one, keys in given.items():
        chosen: Keys = {}
        if one.like:
            chosen = departures(own[one.like], patterns.keys_for(one.known_as) if one.known_as else {})
        entries[by_id[one.id]] = entry_of(orjson.dumps({k: v for k, v in keys.items() if k not in chosen}))

    with acting_as(_ACTOR):
        for group in KEY_GROUPS:
            names = frozenset(group.keys.model_fields)
            if theirs := {
                asset: e for asset, e in entries.items() if not names.isdisjoint(e.model_fields_set)
            }:
                group.apply(theirs, draft)
        draft.write(draft.stored)
        draft.record(draft.trail())
