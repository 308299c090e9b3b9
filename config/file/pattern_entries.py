"""Applying the `match` entries of the `workflows` section."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any
from uuid import uuid4

from alerts.facts.catalog.models import Asset
from config.file.asset_names import AssetName
from config.file.draft import Draft
from config.file.patterns import UNSET, Keys, Pattern, Patterns, store_patterns, stored_patterns
from config.file.referents import USERS
from config.file.session import difference, differences
from config.file.workflow_keys import KEY_GROUPS

NOUN = "workflow pattern"


def apply_patterns(entries: Sequence[Any], draft: Draft) -> Patterns:
    """Returns all that are then stored. The file's come last, so they win over those that it leaves out."""
    listed = _tried(entries, draft)
    if draft.problems:
        return Patterns([])
    before = stored_patterns(inactive={email for email, u in draft.stored[USERS].items() if not u.is_active})
    stored = {pattern.identity: pattern for pattern in before.all}
    identities = {pattern.identity for pattern in listed}
    unlisted = [pattern for pattern in stored.values() if pattern.identity not in identities]
    _tell(listed, stored, draft)
    if draft.prune:
        for pattern in unlisted:
            draft.deleted(NOUN, str(pattern))
        unlisted = []
    after = Patterns([*unlisted, *listed])
    if after.all != before.all:
        draft.catalog.patterns_for = lambda workflow: (before.fitting(workflow), after.fitting(workflow))
        draft.later(partial(store_patterns, after.all))
    return after


def with_patterns(
    named: Mapping[Asset, Any],
    others: Iterable[Asset],
    patterns: Patterns,
    entries: Sequence[Any],
    draft: Draft,
) -> dict[Asset, Any]:
    """Each workflow's entry, with what it leaves to the patterns. `entries` are the last of these.

    A pattern that the file leaves out gives only to the workflows that the file creates.
    """
    if not patterns:
        return dict(named)
    first_listed = len(patterns.all) - len(entries)
    merged: dict[tuple[int, tuple[int, ...]], Any] = {}
    found = dict(named)
    for asset in [*named, *others]:
        own, fitting = named.get(asset), patterns.fitting(asset)
        if fitting and not draft.is_first_seen(asset):
            fitting = tuple(position for position in fitting if position >= first_listed)
        if not fitting:
            continue
        if (key := (id(own), fitting)) not in merged:
            origin = own or entries[fitting[-1] - first_listed]
            given = {k: v for position in fitting for k, v in patterns.all[position].keys.items()}
            entry = origin.model_validate({"match": "*", **given})
            merged[key] = entry.model_copy(update=own.given(*UNSET) if own else {})
            draft.place_with(merged[key], origin)
        found[asset] = merged[key]
    return found


def _tried(entries: Sequence[Any], draft: Draft) -> list[Pattern]:
    """Each is tried on a stand-in. That finds its faults though it fits no workflow yet."""
    if not entries:
        return []
    trial = draft.for_a_trial()
    matched = {trial.catalog.add(AssetName(name=uuid4().hex), entry.environment): entry for entry in entries}
    spelt: dict[int, Keys] = {asset.pk: {} for asset in matched}
    for group in KEY_GROUPS:
        for pk, keys in group.tried(matched, trial).items():
            spelt[pk] |= keys
    patterns = []
    for asset, entry in matched.items():
        keys = {key: spelt[asset.pk].get(key, UNSET[key]) for key in entry.given(*UNSET)}
        patterns.append(Pattern.of(entry, keys))
    return patterns


def _tell(listed: Sequence[Pattern], stored: Mapping[Any, Pattern], draft: Draft) -> None:
    kept = {p.identity: place for place, p in enumerate((p for p in listed if p.identity in stored), 1)}
    places = {identity: place for place, identity in enumerate((i for i in stored if i in kept), 1)}
    for pattern in listed:
        if (identity := pattern.identity) not in stored:
            draft.created(NOUN, str(pattern))
            continue
        details = differences(stored[identity].keys, pattern.keys)
        if places[identity] != kept[identity]:
            details.append(difference("place among the patterns", places[identity], kept[identity]))
        draft.changed(NOUN, str(pattern), details)
