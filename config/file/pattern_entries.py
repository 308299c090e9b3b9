"""Applying the `match` entries of the `workflows` section."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from uuid import uuid4

from django.db import transaction

from alerts.facts.catalog.models import Asset
from config.file.patterns import UNSET, Pattern, Patterns, store_patterns, stored_patterns
from config.file.session import Session, difference, differences
from config.file.workflow_keys import KEY_GROUPS, exported_keys

NOUN = "workflow pattern"


def apply_patterns(entries: Sequence[Any], session: Session) -> Patterns:
    """Returns all that are stored now. The file's come last, so they win over those that it leaves out."""
    listed = _tried(entries, session)
    if session.problems:
        return Patterns([])
    stored = {pattern.identity: pattern for pattern in stored_patterns().all}
    identities = {pattern.identity for pattern in listed}
    unlisted = [pattern for pattern in stored.values() if pattern.identity not in identities]
    _tell(listed, stored, session)
    if session.prune:
        for pattern in unlisted:
            session.deleted(NOUN, str(pattern))
        unlisted = []
    store_patterns([*unlisted, *listed])
    return Patterns([*unlisted, *listed])


def with_patterns(
    named: Mapping[Asset, Any],
    others: Iterable[Asset],
    patterns: Patterns,
    entries: Sequence[Any],
    session: Session,
) -> dict[Asset, Any]:
    """Each workflow's entry, with what it leaves to the patterns. `entries` are the last of these.

    A pattern that the file leaves out gives only to the workflows that the file creates.
    """
    first_listed = len(patterns.all) - len(entries)
    merged: dict[tuple[int, tuple[int, ...]], Any] = {}
    found = dict(named)
    for asset in [*named, *others]:
        own, fitting = named.get(asset), patterns.fitting(asset)
        if fitting and not session.is_new("workflow", str(asset)):
            fitting = tuple(position for position in fitting if position >= first_listed)
        if not fitting:
            continue
        if (key := (id(own), fitting)) not in merged:
            origin = own or entries[fitting[-1] - first_listed]
            given = {k: v for position in fitting for k, v in patterns.all[position].keys.items()}
            entry = origin.model_validate({"match": "*", **given})
            merged[key] = entry.model_copy(update=own.given(*UNSET) if own else {})
            session.place_with(merged[key], origin)
        found[asset] = merged[key]
    return found


def _tried(entries: Sequence[Any], session: Session) -> list[Pattern]:
    """Each is applied to a workflow that is then undone. That finds its faults though it fits none yet."""
    if not entries:
        return []
    with transaction.atomic():
        stand_ins = Asset.objects.bulk_create(
            Asset(name=uuid4().hex, environment=entry.environment) for entry in entries
        )
        matched, trial = dict(zip(stand_ins, entries, strict=True)), session.for_a_trial()
        for group in KEY_GROUPS:
            group.apply(matched, trial)
        spelt = exported_keys(stand_ins)
        transaction.set_rollback(True)
    patterns = []
    for asset, entry in matched.items():
        keys = {key: spelt[asset.pk].get(key, UNSET[key]) for key in entry.given(*UNSET)}
        patterns.append(Pattern(entry.match, entry.source, entry.type or "", entry.environment, keys))
    return patterns


def _tell(listed: Sequence[Pattern], stored: Mapping[Any, Pattern], session: Session) -> None:
    kept = {p.identity: place for place, p in enumerate((p for p in listed if p.identity in stored), 1)}
    places = {identity: place for place, identity in enumerate((i for i in stored if i in kept), 1)}
    for pattern in listed:
        if (identity := pattern.identity) not in stored:
            session.created(NOUN, str(pattern))
            continue
        details = differences(stored[identity].keys, pattern.keys)
        if places[identity] != kept[identity]:
            details.append(difference("place among the patterns", places[identity], kept[identity]))
        session.changed(NOUN, str(pattern), details)
